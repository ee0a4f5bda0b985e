mean:
  pressure: 2.325336165e-01
  speed_of_sound: 1.531603867e+00
std:
  pressure: 2.043410960e-01
  speed_of_sound: 3.001368498e-01
rms:
  pressure: 3.095596329e-01
  speed_of_sound: 1.560734614e+00
mean_delta:
  pressure: -6.171661514e-03
std_delta:
  pressure: 3.831070649e-01
rms_delta:
  pressure: 3.831567728e-01
