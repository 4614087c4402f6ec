import keras
import numpy as np

keras.utils.set_random_seed(0)
inputs, targets = np.random.rand(40, 8), np.random.rand(40, 1)
model = keras.Sequential(
    [
        keras.Input((8,)),
        keras.layers.Dense(32, activation="relu"),
        keras.layers.Dropout(0.1),
        keras.layers.Dense(1),
    ]
)
model.compile(optimizer="adam", loss="mse")


class Progress(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        self.steps_before = epoch * self.params["steps"]

    def on_train_batch_end(self, batch, logs=None):
        print(f"step {self.steps_before + batch + 1}: loss {logs['loss']:.4f}")


callbacks = [Progress(), keras.callbacks.ModelCheckpoint("outputs/model.keras")]
model.fit(inputs, targets, batch_size=4, epochs=15, callbacks=callbacks, verbose=0)
np.save("final.npy", np.concatenate([weights.ravel() for weights in model.get_weights()]))
