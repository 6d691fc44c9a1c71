"""Other runtimes' Python APIs on top of Lite, so that an app switches by changing one import."""
