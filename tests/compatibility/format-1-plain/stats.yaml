mean:
  pressure: 1.544388560e-01
  velocity: [1.729050483e-10, 6.717628922e-11]
  speed_of_sound: 1.536239395e+00
std:
  pressure: 2.002682913e-01
  velocity: [7.083662947e-02, 3.481837866e-02]
  speed_of_sound: 3.161323180e-01
rms:
  pressure: 2.529006697e-01
  velocity: [7.083662947e-02, 3.481837866e-02]
  speed_of_sound: 1.568429508e+00
mean_delta:
  pressure: -2.622549991e-02
  velocity: [3.458100966e-10, 1.343525784e-10]
std_delta:
  pressure: 3.763028347e-01
  velocity: [1.001781221e-01, 4.924062332e-02]
rms_delta:
  pressure: 3.772155886e-01
  velocity: [1.001781221e-01, 4.924062332e-02]
