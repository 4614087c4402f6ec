create database if not exists slurm_acct_db;
grant all on slurm_acct_db.* to slurm@localhost identified via unix_socket;
