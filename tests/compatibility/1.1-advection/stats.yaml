mean:
  concentration: 2.356194477e-01
std:
  concentration: 2.529816169e-01
rms:
  concentration: 3.457111838e-01
mean_delta:
  concentration: 8.991567787e-10
std_delta:
  concentration: 3.005366303e-01
rms_delta:
  concentration: 3.005366303e-01
