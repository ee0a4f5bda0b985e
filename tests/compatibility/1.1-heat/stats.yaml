mean:
  temperature: 1.996640320e-01
std:
  temperature: 2.373514776e-01
rms:
  temperature: 3.101635852e-01
mean_delta:
  temperature: -1.693519503e-02
std_delta:
  temperature: 7.017713977e-02
rms_delta:
  temperature: 7.219163232e-02
