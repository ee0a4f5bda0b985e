mean:
  pressure: 2.534207873e-01
std:
  pressure: 1.811490089e-01
rms:
  pressure: 3.115077188e-01
mean_delta:
  pressure: 5.984070918e-10
std_delta:
  pressure: 3.599012038e-01
rms_delta:
  pressure: 3.599012038e-01
