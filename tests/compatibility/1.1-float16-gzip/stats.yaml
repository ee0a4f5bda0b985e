mean:
  pressure: 2.356155237e-01
std:
  pressure: 1.806663825e-01
rms:
  pressure: 2.969091052e-01
mean_delta:
  pressure: -5.054473877e-06
std_delta:
  pressure: 2.446533552e-01
rms_delta:
  pressure: 2.446533552e-01
