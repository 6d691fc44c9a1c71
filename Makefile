PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
BUILD ?= build/release
PYTORCH_VENV ?= build/pytorch-venv
GENERATION_VENV := build/generation-venv
# Each worker takes whole files, in the order that tests/conftest.py gives them.
WORKERS ?= -n auto --dist loadfile --no-loadscope-reorder
OUTER_PATH := $(PATH)
export PATH := $(BIN):$(PATH)
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo chat test test-cuda gpu-check gpu-kit build lint check-install bench quantization race hub clean
.PHONY: web web-demo test-web race-web lint-web
.PHONY: wheel check-wheels arm-instructions arm-loops race-int8
.PHONY: generation generation-peers race-llm race-speech
.PHONY: race-edge race-tflite pytorch figures random-graphs scaling java
.PHONY: vulkan test-vulkan check-vulkan race-vulkan
.PHONY: switching
.PHONY: check-cpus platforms fuzz-lite asan ubsan tsan sanitize
.PHONY: fuzz-paddle fuzz-tflite paddle-recordings paddle-toolkits

demo: build
	$(BIN)/python examples/semantic_search.py

# CHAT_MODEL takes another model's name on the hub, and CHAT_FLAGS the options of `lite chat`.
CHAT_MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
chat: build/models/$(CHAT_MODEL).lite | build
	@$(BIN)/lite chat $< $(CHAT_FLAGS)

build/models/%.lite: | build $(VENV)/.transformers
	mkdir -p $(@D)
	$(BIN)/lite opt hf://$* --quantize int4-mix -o $@

# Memory is measured in a process of its own: a used heap both hides growth and feigns it.
test: build $(VENV)/.test
	$(BIN)/python -m pytest tests/runtime/test_memory.py
	$(BIN)/python -m pytest --ignore=tests/runtime/test_memory.py $(WORKERS)

# On the machine's GPU, or with none on a stand-in driver. It needs the CUDA toolkit.
test-cuda: build $(VENV)/.cuda
	$(BIN)/python -m pytest tests/cuda $(PYTEST_FLAGS)

# It is installed apart, so that the other tests see only the built-in targets.
VULKAN_SITE := $(CURDIR)/build/vulkan/site
vulkan: $(VENV)/.dev
	$(BIN)/pip install -q --no-deps --no-build-isolation --upgrade --target $(VULKAN_SITE) \
	  -Cbuild-dir=$(CURDIR)/build/vulkan -Ccmake.define.LITE_WERROR=$(if $(CI),ON,OFF) \
	  -Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER=$(CURDIR)/tools/ccache.sh ./native/backends/vulkan

# On the machine's first Vulkan device, under the validation layers. The second runs every model.
check-vulkan: ZOO_FLAG := --whole-zoo
test-vulkan check-vulkan: build vulkan $(VENV)/.test
	PYTHONPATH=$(VULKAN_SITE) LITE_VULKAN_ARCHIVE=$(CURDIR)/build/vulkan/liblite_vulkan.a \
	  $(BIN)/python -m pytest tests/vulkan $(ZOO_FLAG) $(PYTEST_FLAGS)

race-vulkan: build vulkan $(VENV)/.peers
	PYTHONPATH=$(VULKAN_SITE) $(BIN)/python -m benchmarks.vulkan_race $(RACE_FLAGS)

# For a machine with a GPU, and with PyTorch in $(PYTHON). With the kit it needs no network.
gpu-check: | build/gpu-kit
	PATH="$(OUTER_PATH)" $(PYTHON) -m tools.gpu_check $(GPU_CHECK_FLAGS)

build/gpu-kit:
	PATH="$(OUTER_PATH)" $(MAKE) gpu-kit

gpu-kit: $(VENV)/.test
	$(BIN)/python -m tools.gpu_kit --python "$$(PATH="$(OUTER_PATH)" command -v $(PYTHON))"

# The module is replaced by a rename, so a process that has the old one mapped goes on working.
build: $(VENV)/.dev $(BUILD)/build.ninja
	cmake --build $(BUILD)
	@for module in $(BUILD)/_native*.so; do name=lite/$$(basename $$module); \
	  cmp -s $$module $$name || { cp $$module $$name.$$$$ && mv $$name.$$$$ $$name; }; done
	@cmake --install $(BUILD) --prefix . --component library >/dev/null

$(BUILD)/build.ninja: | $(VENV)/.dev
	cmake -S . -B $(BUILD) -G Ninja -DLITE_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python \
	  -DCMAKE_CXX_COMPILER_LAUNCHER=$(CURDIR)/tools/ccache.sh \
	  -Dpybind11_DIR="$$($(BIN)/python -m pybind11 --cmakedir)" $(CMAKE_FLAGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	git ls-files -z '*.h' '*.c' '*.cc' '*.cu' '*.cuh' '*.java' \
	  | xargs -0 $(BIN)/clang-format --dry-run --Werror
	javac --release 8 -encoding UTF-8 -Xlint:all,-options -Werror -d build/java-lint \
	  $$(git ls-files '*.java')

java: build
	cmake -S bindings/java -B build/java -G Ninja -Dlite_DIR="$$($(BIN)/lite --cmake-dir)"
	cmake --build build/java

# The npm package, in dist/. It needs micromamba, and Node 20 with npm.
web: $(VENV)/.dev
	$(BIN)/python -m tools.web.package $(CMAKE_FLAGS)

web-demo: web build $(VENV)/.transformers
	$(BIN)/python -m tools.web.demo $(DEMO_FLAGS)

test-web: web build $(VENV)/.test
	$(BIN)/python -m pytest tests/web $(PYTEST_FLAGS)

race-web: web build $(VENV)/.test
	$(BIN)/python -m benchmarks.web_race $(RACE_FLAGS)

# `web` runs the type checker.
lint-web: NPM_BIN := bindings/js/node_modules/.bin
lint-web: web
	$(NPM_BIN)/eslint -c bindings/js/eslint.config.js $$(git ls-files '*.ts' '*.js')
	$(NPM_BIN)/prettier --print-width 100 --check $$(git ls-files '*.ts' '*.js' 'examples/web/*')

check-install: $(VENV)/.test
	$(BIN)/python -m tools.check_install $(KINDS)

# It needs micromamba. ARCHS="x86_64 aarch64" and PYTHONS="3.10 3.13" choose the wheels.
wheel: $(VENV)/.wheel
	$(BIN)/python -m tools.wheels --archs $(ARCHS) --pythons $(PYTHONS)

check-wheels: wheel
	$(BIN)/python -m tools.check_install dist

check-cpus: build $(VENV)/.test
	WHOLE_ZOO=1 $(BIN)/python -m pytest tests/capi/test_cpus.py

# PORTS names some rows of docs/platforms.md, and SHORT=1 gives the form that CI runs.
platforms: PORT_FLAGS = $(if $(SHORT),--short) --ports $(PORTS)
platforms: build $(VENV)/.test
	$(BIN)/python -m tools.ports $(PORT_FLAGS)
	$(BIN)/python -m pytest -q tests/capi/platforms $(PYTEST_FLAGS) $(PORT_FLAGS)

asan: SANITIZERS := address
ubsan: SANITIZERS := undefined
tsan: SANITIZERS := thread
sanitize: SANITIZERS := address,undefined
asan ubsan tsan sanitize: $(VENV)/.test
	$(BIN)/python -m tools.sanitize $(SANITIZERS) $(PYTEST_FLAGS)

fuzz-lite: build $(VENV)/.test
	$(BIN)/python -m tests.capi.fuzzing $(FUZZ_FLAGS)

fuzz-paddle: build $(VENV)/.test
	$(BIN)/python -m tests.paddle_import.fuzzing $(or $(FUZZ_FLAGS),20)

fuzz-tflite: build $(VENV)/.test
	$(BIN)/python -m tests.tflite_import.fuzzing $(or $(FUZZ_FLAGS),20)

# These two install Paddle itself, which needs x86-64, python3.11, and for the first python3.7.
paddle-recordings:
	rm -rf build/paddle/cases
	for version in 1.8.5 2.6.2 3.0.0 3.3.1; do \
	  tools/paddle_oracle/record.sh $$version cases build/paddle/cases || exit; done
	tar -C build/paddle/cases --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner \
	  -cJf tests/paddle_import/models/recordings.tar.xz ops nets trained

paddle-toolkits: build $(VENV)/.test
	for version in 2.6.2 3.3.1; do \
	  tools/paddle_oracle/record.sh $$version nets build/paddle/toolkits $(NETS) || exit; done
	PADDLE_RECORDINGS=build/paddle/toolkits \
	  $(BIN)/python -m pytest tests/paddle_import/test_recordings.py -k network

bench: build $(VENV)/.test
	$(BIN)/python -m pytest benchmarks --benchmark-only

quantization: build $(VENV)/.test
	$(BIN)/python -m benchmarks.quantization $(QUANTIZATION_FLAGS)

race-int8: build $(VENV)/.peers
	$(BIN)/python -m benchmarks.int8_race $(RACE_FLAGS)

# Estimates for ARM, which need no ARM machine. They install their tools, with apt and micromamba.
arm-instructions arm-loops: arm-%: build $(VENV)/.test
	$(BIN)/python -m tools.ports --programs aarch64-linux-gnu-g++
	$(BIN)/python -m benchmarks.arm.$* $(ARM_FLAGS)

race: race-tflite $(VENV)/.peers
	$(BIN)/python -m benchmarks.race $(RACE_FLAGS)

# Its first run installs PyTorch and LiteRT's converter, and exports the networks.
race-edge: build $(VENV)/.peers
	$(BIN)/python -m benchmarks.edge_race $(RACE_FLAGS)

# TFLITE_FLAGS takes more .tflite files to race.
race-tflite: build $(VENV)/.test
	$(BIN)/python -m benchmarks.tflite_race $(TFLITE_FLAGS)

# Holds the onnxruntime drop-in to onnxruntime on real packages and models, and times both.
switching: build $(VENV)/.switching
	$(BIN)/python -m benchmarks.apps
	$(BIN)/python -m benchmarks.optimized_minilm
	$(BIN)/python -m benchmarks.tabular

figures: build $(VENV)/.peers
	$(BIN)/python -m benchmarks.figures $(FIGURES_FLAGS)

hub: build $(VENV)/.test
	$(BIN)/python -m pytest tests/hub -s
	$(BIN)/python -m benchmarks.race --hub --peers onnxruntime $(RACE_FLAGS)

pytorch: build $(PYTORCH_VENV)/.installed
	$(PYTORCH_VENV)/bin/python -m pytest tests/pytorch -s $(PYTEST_FLAGS)

# Holds language and speech models to transformers, tokenizers and llama.cpp.
generation: generation-peers
	$(GENERATION_VENV)/bin/python -m pytest tests/generation_oracles -s $(PYTEST_FLAGS)

race-llm: generation-peers
	$(GENERATION_VENV)/bin/python -m benchmarks.llm_race $(RACE_FLAGS)

race-speech: generation-peers
	$(GENERATION_VENV)/bin/python -m benchmarks.speech_race $(RACE_FLAGS)

generation-peers: build $(GENERATION_VENV)/.installed

random-graphs: build $(VENV)/.test
	$(BIN)/python -m tests.properties.campaign $(GRAPH_FLAGS)

scaling: build
	$(BIN)/python -m benchmarks.scaling

clean:
	rm -rf build dist lite/_native*.so lite/include lite/lib

# The checkout is installed as an editable package. `build` compiles its native module.
$(VENV)/.dev: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e '.[demo,build]' -Cwheel.cmake=false -Ceditable.mode=inplace
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.wheel $(VENV)/.transformers: $(VENV)/.%: $(VENV)/.dev
	$(BIN)/pip install -q -e '.[$*]' -Cwheel.cmake=false -Ceditable.mode=inplace
	touch $@

# This NVRTC cannot find its own builtins, so the tests show that Lite does.
$(VENV)/.cuda: | $(VENV)/.test
	$(BIN)/python -m tools.build_pycuda --quick build/pycuda
	$(BIN)/pip install -q build/pycuda/*.whl 'nvidia-cuda-nvrtc==13.0.*'
	touch $@

# Without their dependencies, which would add telemetry and PyTorch. An older board may have no
# wheel of one, which the races then leave out.
$(VENV)/.peers: $(VENV)/.test
	for peer in openvino ncnn pnnx; do \
	  $(BIN)/pip install -q --no-deps --only-binary=:all: $$peer || echo "racing without $$peer"; done
	touch $@

# The exporters, onnxruntime's tools' own needs, and those of the packages in tools/models/apps.py.
$(VENV)/.switching: $(VENV)/.test
	$(BIN)/pip install -q skl2onnx onnxmltools xgboost-cpu lightgbm onnx-ir sympy \
	  colorlog loguru mmh3 omegaconf pathvalidate py-rust-stemmers requests
	touch $@

# Apart, since PyTorch takes gigabytes, and the other tests must do without it.
$(PYTORCH_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(PYTORCH_VENV)
	$(PYTORCH_VENV)/bin/pip install -q -e '.[pytorch]' torchvision timm pytest \
	  -Cwheel.cmake=false -Ceditable.mode=inplace
	touch $@

# llama.cpp is built from its source, which tunes it for this CPU.
$(GENERATION_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(GENERATION_VENV)
	$(GENERATION_VENV)/bin/pip install -q -e '.[transformers,speech]' torch==2.13.0 transformers \
	  sentencepiece faster-whisper pytest -Cwheel.cmake=false -Ceditable.mode=inplace
	CMAKE_ARGS=-DLLAVA_BUILD=OFF $(GENERATION_VENV)/bin/pip install -q \
	  --no-binary llama-cpp-python llama-cpp-python==0.3.38
	touch $@
