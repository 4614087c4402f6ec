defaults:
  ckpt-dir: /scratch/%u/autoresume-%j
  ckpt-keep: 3
  auto-resume-on: [timeout, preempt]
launchers: [site-launch.py]
poll_interval: 1m
fast_requeue: 10s
node_mtbf: 60d
