defaults:
  - optimizer: adam
  - _self_

seed: 0
epochs: 20
network:
  widths: [32, 32]
  layer_norm: false
