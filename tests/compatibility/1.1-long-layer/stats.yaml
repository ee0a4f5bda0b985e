mean:
  pressure: 1.274569876e-01
std:
  pressure: 2.324256643e-01
rms:
  pressure: 2.650791827e-01
mean_delta:
  pressure: -1.613492831e-01
std_delta:
  pressure: 4.169353962e-01
rms_delta:
  pressure: 4.470667912e-01
