mean:
  pressure: 2.356194483e-01
  traces: 2.316758380e-01
std:
  pressure: 2.247365858e-01
  traces: 1.284634451e-01
rms:
  pressure: 3.256118201e-01
  traces: 2.649085703e-01
mean_delta:
  pressure: 1.823840042e-10
std_delta:
  pressure: 2.230349863e-01
rms_delta:
  pressure: 2.230349863e-01
