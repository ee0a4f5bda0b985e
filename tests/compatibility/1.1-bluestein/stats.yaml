mean:
  pressure: 1.452986590e-01
std:
  pressure: 2.104401907e-01
rms:
  pressure: 2.557279300e-01
mean_delta:
  pressure: -2.783504762e-09
std_delta:
  pressure: 2.563692946e-01
rms_delta:
  pressure: 2.563692946e-01
