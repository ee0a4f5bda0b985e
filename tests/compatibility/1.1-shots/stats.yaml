mean:
  speed_of_sound: 1.411448162e+00
  traces: 4.147075112e-04
std:
  speed_of_sound: 2.347882484e-01
  traces: 6.334666671e-02
rms:
  speed_of_sound: 1.430842911e+00
  traces: 6.334802417e-02
mean_delta:
std_delta:
rms_delta:
