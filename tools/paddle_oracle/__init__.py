"""Records what real PaddlePaddle computes, for the tests of the Paddle importer."""
