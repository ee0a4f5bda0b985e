mean:
  pressure: 1.963160954e-01
  speed_of_sound: 1.411448162e+00
std:
  pressure: 2.106923144e-01
  speed_of_sound: 2.347882484e-01
rms:
  pressure: 2.879778823e-01
  speed_of_sound: 1.430842911e+00
mean_delta:
  pressure: -2.363106758e-02
std_delta:
  pressure: 3.129536386e-01
rms_delta:
  pressure: 3.138445591e-01
