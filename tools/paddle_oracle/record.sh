#!/usr/bin/env bash
# Installs one version of Paddle under build/, and records with it.
# usage: record.sh VERSION cases|nets FOLDER [NAME ...]
set -euo pipefail
cd "$(dirname "$0")/../.."
version=$1 home=build/paddle/$1
shift

if [ ! -e "$home/.installed" ]; then
  if [ "$version" = 1.8.5 ]; then
    "${PYTHON37:-python3.7}" -m venv "$home"
    "$home/bin/pip" install -q pip==24.0
    # The OpenCV that it asks for has been withdrawn.
    "$home/bin/pip" install -q --no-deps paddlepaddle==1.8.5
    "$home/bin/pip" install -q --prefer-binary numpy six 'protobuf<3.21' decorator gast==0.3.3 \
      astor requests pillow scipy pyyaml funcsigs prettytable graphviz objgraph nltk rarfile \
      'opencv-python-headless<4.6'
  else
    "${PYTHON311:-python3.11}" -m venv "$home"
    "$home/bin/pip" install -q "paddlepaddle==$version" 'numpy<2' 'setuptools<80'
  fi
  touch "$home/.installed"
fi

if [ "$1" = nets ] && [ ! -e "$home/.toolkits" ]; then
  # Only their model definitions are used. nets.py stands in for the rest of what they import.
  "$home/bin/pip" install -q --no-deps paddleclas==2.5.2 paddleseg==2.8.0 paddledet==2.6.0 \
    paddlenlp==2.6.1
  "$home/bin/pip" install -q pyyaml tqdm scipy==1.11.4 colorlog colorama huggingface_hub==0.20.3 \
    safetensors typeguard==2.13.3 six rich
  touch "$home/.toolkits"
fi

OMP_NUM_THREADS=1 exec "$home/bin/python" -m tools.paddle_oracle "$@"
