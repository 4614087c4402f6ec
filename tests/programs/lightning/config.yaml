seed: 0
epochs: 5
lr: 0.01
ckpt_path: null
