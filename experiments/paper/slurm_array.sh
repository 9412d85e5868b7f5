#!/usr/bin/env bash
# The paper's 12 groups as an array of one-GPU jobs, with the wheel's tomnn on PATH. The last job to
# finish writes the report. After the time limit, submit it again, or some of it with
# sbatch --array=3,7: each job resumes its own runs.
#SBATCH --job-name=tomnn
#SBATCH --array=0-11
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=24G
#SBATCH --time=24:00:00
#SBATCH --signal=TERM@600

parts=12 # and not SLURM_ARRAY_TASK_COUNT, which shrinks when only some are submitted again
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    tomnn run paper/groups.toml --part "$SLURM_ARRAY_TASK_ID/$parts" \
    --set train.device=cuda --set train.accumulation=2 \
    --threads "$SLURM_CPUS_PER_TASK" --out results/paper-groups
