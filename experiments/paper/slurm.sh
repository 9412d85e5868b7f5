#!/usr/bin/env bash
# The paper's model on 8 GPUs, with tomnn on PATH. After the time limit, submit it again: it resumes.
#SBATCH --job-name=tomnn
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --mem=96G
#SBATCH --time=24:00:00
#SBATCH --signal=TERM@600

# Some versions of srun do not inherit --cpus-per-task.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    tomnn run paper/main.toml --set train.device=cuda --out results/paper-main "$@"
