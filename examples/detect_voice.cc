// Prints when speech starts and stops in a stream of sound, with the Silero voice detector.
//
//   c++ -std=c++17 detect_voice.cc $(lite --cflags --libs) -o detect_voice
//   arecord -t raw -f S16_LE -r 16000 | ./detect_voice silero_vad.lite
//
// The input is raw sound: one channel of 16-bit samples, 16,000 a second.
#include <lite.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

constexpr int64_t kRate = 16000, kChunk = 512, kContext = 64, kStateSize = 2 * 128;
using Chunk = std::array<int16_t, kChunk>;

void check(lite_status status) {
  if (status != LITE_OK) throw std::runtime_error(lite_last_error());
}

class VoiceDetector {
 public:
  explicit VoiceDetector(const char* path) {
    lite_predictor* loaded;
    check(lite_load_file(path, &loaded));
    predictor_.reset(loaded);
    check(lite_set_threads(loaded, 1));
    // Inputs start as zeros, and their buffers stay put while their shapes do.
    samples_ = input<float>("input", LITE_FLOAT32, {1, kContext + kChunk});
    state_ = input<float>("state", LITE_FLOAT32, {2, 1, kStateSize / 2});
    *input<int64_t>("sr", LITE_INT64, {}) = kRate;
    check(lite_find_output(loaded, "output", &score_index_));
    check(lite_find_output(loaded, "stateN", &state_index_));
  }

  // The chance that the next chunk of the stream holds speech.
  float score(const Chunk& chunk) {
    std::copy_n(samples_ + kChunk, kContext, samples_);
    for (int i = 0; i < kChunk; ++i) samples_[kContext + i] = chunk[i] / 32768.f;
    check(lite_run(predictor_.get()));
    std::copy_n(output(state_index_, kStateSize), kStateSize, state_);
    return *output(score_index_, 1);
  }

 private:
  template <class T>
  T* input(const char* name, lite_dtype dtype, const std::vector<int64_t>& shape) {
    size_t index;
    lite_tensor tensor;
    check(lite_find_input(predictor_.get(), name, &index));
    check(lite_resize_input(predictor_.get(), index, shape.data(), int(shape.size())));
    check(lite_get_input(predictor_.get(), index, &tensor));
    if (tensor.dtype != dtype) throw std::runtime_error("the model's inputs are not Silero's");
    return static_cast<T*>(tensor.data);
  }

  const float* output(size_t index, size_t count) {
    lite_tensor tensor;
    check(lite_get_output(predictor_.get(), index, &tensor));
    if (tensor.dtype != LITE_FLOAT32 || tensor.bytes != count * sizeof(float)) {
      throw std::runtime_error("the model's outputs are not Silero's");
    }
    return static_cast<const float*>(tensor.data);
  }

  std::unique_ptr<lite_predictor, decltype(&lite_free)> predictor_{nullptr, lite_free};
  float *samples_, *state_;
  size_t score_index_, state_index_;
};

void announce(const char* event, int64_t chunks) {
  std::printf("%.3f s: %s\n", double(chunks * kChunk) / kRate, event);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: detect_voice MODEL.lite < SOUND.raw");
  // Two thresholds, so that a score near either does not flicker.
  constexpr float kStart = 0.5f, kStop = 0.35f;
  VoiceDetector detector(argv[1]);
  bool speaking = false;
  int64_t count = 0;
  for (Chunk chunk; std::fread(chunk.data(), sizeof chunk, 1, stdin) == 1; ++count) {
    bool speaks = detector.score(chunk) >= (speaking ? kStop : kStart);
    if (speaks != speaking) announce(speaks ? "speech" : "silence", count);
    speaking = speaks;
  }
  if (speaking) announce("silence", count);
} catch (const std::exception& error) {
  std::fprintf(stderr, "detect_voice: %s\n", error.what());
  return 1;
}
