#!/usr/bin/env bash
# The paper's 12 groups, one on each of 12 GPUs, as one MPI job. The wheel has no MPI, so build with
# ./dev build, and submit this from the checkout. After the time limit, submit it
# again: it resumes.
#SBATCH --job-name=tomnn
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --mem=96G
#SBATCH --time=24:00:00
#SBATCH --signal=TERM@600

# Some versions of srun do not inherit --cpus-per-task.
srun --mpi=pmi2 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    build/bin/tomnn run experiments/paper/groups.toml \
    --set train.device=cuda --set train.accumulation=2 \
    --threads "$SLURM_CPUS_PER_TASK" --out results/paper-groups
