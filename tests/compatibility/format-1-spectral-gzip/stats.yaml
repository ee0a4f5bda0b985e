mean:
  pressure: 1.538522214e-01
std:
  pressure: 2.043513889e-01
rms:
  pressure: 2.557928775e-01
mean_delta:
  pressure: 3.220427628e-09
std_delta:
  pressure: 3.586138566e-01
rms_delta:
  pressure: 3.586138566e-01
