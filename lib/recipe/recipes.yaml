# What we know of other programs. The build puts this table into our programs; a site or a user adds
# to it in a file of the same form. autoresume.yaml(5) has the keys. Where two recipes fit, the later
# one counts, so the general ones come first.

# Libraries, which no command line shows.

lightning:
  checkpoints: '*.ckpt'
  resume: >-
    call trainer.fit(..., ckpt_path=os.environ.get("AUTORESUME_CHECKPOINT") or None), or under Hydra
    add ${AUTORESUME_CHECKPOINT:+"ckpt_path='$AUTORESUME_CHECKPOINT'"} to the command

transformers:
  checkpoints: checkpoint-+([0-9])
  resume: >-
    call trainer.train(resume_from_checkpoint=os.environ.get("AUTORESUME_CHECKPOINT") or None), or
    if the script takes it, add
    ${AUTORESUME_CHECKPOINT:+--resume_from_checkpoint "$AUTORESUME_CHECKPOINT"} to the command

keras:
  checkpoints: ['*.keras', '*.weights.h5']
  resume: >-
    after compile(), when AUTORESUME_CHECKPOINT is not empty, call
    model.optimizer.build(model.trainable_variables) and
    model.load_weights(os.environ["AUTORESUME_CHECKPOINT"]), and give fit()
    initial_epoch=int(model.optimizer.iterations) // STEPS_PER_EPOCH

stable-baselines3:
  checkpoints: '*_+([0-9])_steps.zip'
  resume: >-
    when AUTORESUME_CHECKPOINT is not empty, make the model with
    PPO.load(os.environ["AUTORESUME_CHECKPOINT"], env), or your algorithm's load(), and call
    model.learn(total - model.num_timesteps, reset_num_timesteps=False)

nanogpt:
  checkpoints: ckpt.pt
  resume: >-
    have it load $AUTORESUME_CHECKPOINT; for nanoGPT, add
    ${AUTORESUME_CHECKPOINT:+--init_from=resume} to the command

timm:
  checkpoints: [last.pth.tar, 'checkpoint-+([0-9]).pth.tar']
  resume: add ${AUTORESUME_CHECKPOINT:+--resume "$AUTORESUME_CHECKPOINT"} to the command

# Trainers with a command line.

ultralytics:
  program: [yolo, ultralytics]
  arguments: [train, mode=train]
  checkpoints: [weights/last.pt, 'weights/epoch+([0-9]).pt']
  resume: >-
    add ${AUTORESUME_CHECKPOINT:+resume=True "model=$AUTORESUME_CHECKPOINT"} to the end of the yolo
    command, or in Python, when that variable is not empty, call
    YOLO(os.environ["AUTORESUME_CHECKPOINT"]).train(resume=True)

# --stop-time-hours counts the time of all attempts together, so it ends the run, and is no timer.
fairseq:
  program: [fairseq-train, fairseq-hydra-train, fairseq_cli.train, fairseq_cli.hydra_train]
  checkpoints: [checkpoint_last.pt, 'checkpoint_+([0-9])_+([0-9]).pt']
  resume: >-
    keep --save-dir the same on every attempt, and give --finetune-from-model in place of
    --restore-file and the --reset-* options; it then loads checkpoint_last.pt by itself

torchtitan:
  arguments: '--job.config[-_]file?(=*)'
  checkpoints: checkpoint/step-+([0-9])
  resume: >-
    add --checkpoint.enable (in older releases --checkpoint.enable_checkpoint), and keep
    --job.dump_folder the same on every attempt; it then loads its newest step by itself

# Its preemption callback saves on TERM, and is on by default.
nemo:
  arguments: '?(+|++)exp_manager.*=*'
  signal: TERM
  signal-unless: '*exp_manager.create_preemption_callback=[Ff]alse'
  checkpoints: ['*--*-last?(.ckpt)']
  timer: ['?(+|++)exp_manager.max_time_per_run=[!n]*', '?(+|++)trainer.max_time=[!n]*']
  resume: >-
    add ++exp_manager.resume_if_exists=true ++exp_manager.resume_ignore_no_checkpoint=true to the
    command

megatron:
  arguments: ['--@(tensor|pipeline)-model-parallel-size?(=*)', '--train-@(iters|samples)?(=*)',
              --exit-signal-handler, '--exit-duration-in-mins?(=*)']
  signal: TERM
  signal-if: --exit-signal-handler
  signal-unless: --exit-signal?(=*)
  checkpoints: iter_+([0-9])
  timer: --exit-@(duration-in-mins|interval)?(=*)
  end: '{--save}/iter_*{--train-iters}'
  resume: add --load with the same folder as --save, and drop --finetune

# Simulations.

# It catches USR1 too, and saves nothing on it. On TERM it saves, and exits 1.
gromacs:
  program: ['gmx?(_*)', 'mdrun?(_*)']
  arguments: ['mdrun?(_*)', '*/mdrun?(_*)']
  signal: TERM
  checkpoints: '*.cpt'
  timer: -maxh
  end: ['{-c}', '{-deffnm}.gro', confout.gro]
  resume: add ${AUTORESUME_CHECKPOINT:+-cpi "$AUTORESUME_CHECKPOINT"} to the mdrun command
  warn-if: -nsteps
  warning: >-
    mdrun counts -nsteps from the checkpoint that it loads, so a resumed run goes too far, and may
    never end. Drop it, and set the steps in the .mdp file or with gmx convert-tpr -nsteps

# These two have no handler. One that is seen is their MPI library's.
lammps:
  program: ['lmp?(_*)']
  signal: none
  checkpoints: ['*.restart?(.*)', 'restart.*']
  timer-line: 'timer[[:blank:]]*timeout[[:blank:]]*([[:blank:]])[!ou[:blank:]]*'
  resume: >-
    add -var ckpt "${AUTORESUME_CHECKPOINT:-none}" to the command. In the input, write 'variable
    saved equal is_file(${ckpt})', put the lines that make the system after 'if ${saved} then
    "read_restart ${ckpt}" else', and use 'run N upto'

cp2k:
  program: 'cp2k?(.[sp]@(opt|smp|dbg))'
  signal: none
  checkpoints: '*-+([0-9])?(_+([0-9])).restart?(.bak-*)'
  timer-line: 'WALLTI?(ME)[[:blank:]]*'
  resume: >-
    give it the restart file as its input, with -i "${AUTORESUME_CHECKPOINT:-YOUR.inp}"; an MD run
    then takes STEPS further steps, unless MAX_STEPS bounds them

# Launchers, which we look through. Each is a name, and no pattern.

wrappers:
  launchers: [srun, autoresume, timeout, time, env, nice, nohup, stdbuf, flock]

distributed:
  launchers: [torchrun, torch.distributed.run, torch.distributed.launch, accelerate,
              accelerate-launch, accelerate.commands.launch, accelerate.commands.accelerate_cli,
              deepspeed, ds, deepspeed.launcher.launch, deepspeed.launcher.runner, horovodrun]

containers:
  launchers: [apptainer, singularity, starter, starter-suid, appinit, sinit, squashfuse,
              squashfuse_ll, fuse-overlayfs, fuse2fs]

mpi:
  launchers: [mpirun, mpiexec, mpirun.openmpi, mpiexec.openmpi, mpirun.mpich, mpiexec.mpich,
              mpiexec.hydra, orterun, orted, prterun, prte, prted, hydra_pmi_proxy,
              hydra_bstrap_proxy]

environments:
  launchers: [uv, uvx, conda, mamba, micromamba, pixi, poetry]

helpers:
  launchers: [dd, rsync, tee, nvidia-smi, pt_data_worker]

# Runtimes, which catch a signal for ends of their own, whatever program they run. A site may make
# any signal the default, so these are not only about USR1.

# The agent also knows it by its code, under any name.
node:
  executable: [node, nodejs, electron, deno, bun]
  keeps: USR1
  why: Node.js and its kin keep it to open a debugger, which any user of the node could enter

bun:
  executable: bun
  keeps: PWR
  why: Bun keeps it to stop its threads

erlang:
  executable: beam?(.smp)
  keeps: USR1
  why: Erlang keeps it to dump its state and halt

r:
  executable: R
  keeps: [USR1, USR2]
  why: R keeps it to overwrite .RData and quit

julia:
  executable: julia
  keeps: [USR1, USR2]
  why: Julia keeps it for its profiler and its threads

java:
  executable: java
  keeps: [USR2, QUIT]
  why: Java keeps it to stop or list its threads

make:
  executable: '?(g)make'
  keeps: USR1
  why: make keeps it to switch its debugging output

parallel:
  executable: perl*([0-9.])
  program: parallel
  keeps: [USR1, USR2]
  why: GNU parallel keeps it to show its progress

jupyter:
  executable: python*
  program: ['jupyter?([-_])@(lab|notebook|server)', notebook]
  keeps: USR1
  why: Jupyter keeps it to print its address, which holds its token

gunicorn:
  executable: python*
  program: gunicorn?(:*)
  keeps: [USR1, USR2]
  why: Gunicorn keeps it to reopen its logs or restart
