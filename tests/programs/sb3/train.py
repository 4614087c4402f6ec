from pathlib import Path

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback

total = 5120
env = gym.make("CartPole-v1")
callback = CheckpointCallback(save_freq=128, save_path="outputs", verbose=2)
model = PPO("MlpPolicy", env, n_steps=64, n_epochs=2, seed=0, verbose=1)
model.learn(total, callback=callback)
model.save("final")
Path("result").write_text(f"{model.num_timesteps} steps\n")
