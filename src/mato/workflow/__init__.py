"""The jobs behind the commands: training, blending, diagnosing, exploring."""
