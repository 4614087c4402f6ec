# autoresume's site file. Every key is optional, and so is the file. All users must be able to
# read it. It is read when a job with our options is submitted, and as each attempt starts.
# The values below are examples, and not the built-in ones: delete what your site does not need.
# After a change, run: autoresume doctor

# The off switch. With false, no new job is accepted. Those already there keep their folders and
# save as usual, but are not resumed.
enabled: true

# For jobs that do not give the option themselves. They touch no job without our options.
defaults:
  ckpt-dir: /scratch/%u/autoresume-%j   # shared by all nodes; %j keeps runs apart
  ckpt-keep: 3
  auto-resume-on: [timeout, preempt]

# What no option gets past. A job that meets a cap saves, and ends with exit code 75.
limits:
  max_resumes: 200   # or unlimited
  total_time: 30d    # running time of all of a job's attempts, or unlimited
  fill: true         # false forbids --auto-resume-fill
  min_fill: 30m      # the shortest hole in the schedule that a job may take, or none

# A partition overrides the above, key by key.
partitions:
  debug:
    limits:
      resume: false
  scavenge:
    defaults:
      ckpt-interval: 15m
      auto-resume-max: 1000
      auto-resume-fill: auto
    limits:
      max_resumes: 1000

# And a QOS overrides its job's partition.
qos:
  interactive:
    limits:
      resume: false
  long:
    limits:
      total_time: 90d

# One JSON line for the ending of each attempt.
syslog: true

# Wrappers of the site's own, which are looked through when a program is to be signalled.
launchers: [site-launch.py]

# How often a job asks Slurm for its limit. Keep it well below GraceTime.
poll_interval: 1m

# A time here cuts Slurm's wait after a requeue, but falsifies accounting and can skip the Prolog.
# Slurm's own requeue_delay (from 25.11) and cred_expire shorten it without that harm.
fast_requeue: off

# One node's mean time between failures, for --ckpt-interval=auto.
node_mtbf: 60d
