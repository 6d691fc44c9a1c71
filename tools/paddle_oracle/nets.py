"""Whole networks from Paddle's own toolkits, with seeded weights."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import paddle
from paddle.static import InputSpec

from tools.paddle_oracle.noise import Noise

# The toolkits import these for training, drawing and reading data.
_UNUSED = """visualdl lap motmetrics imgaug faiss easydict ujson pyclipper lmdb skimage typer bs4
albumentations rapidfuzz gast datasets multiprocess dill seqeval fastapi uvicorn paddle2onnx docx
paddlefsl albucore jieba sentencepiece sklearn pycocotools cv2 shapely prettytable terminaltables
matplotlib mpl_toolkits pandas pydantic aistudio_sdk"""


class _Stubs(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_unused = name.partition(".")[0] in _UNUSED.split()
        return ModuleSpec(name, self, is_package=True) if is_unused else None

    def create_module(self, spec: ModuleSpec) -> Any:
        return MagicMock(__version__="4.6.0")

    def exec_module(self, module: object) -> None:
        pass


sys.meta_path.insert(0, _Stubs())

NOISE = Noise()

Feed = dict[str, Any]
# A network, the shapes of its inputs, and a feed.
Net = tuple[Any, list[Any], Feed]


def _image(name: str, *shape: int, is_free: bool = False) -> tuple[list[Any], Feed]:
    declared = [-1, 3, -1, -1] if is_free else [-1, *shape[1:]]
    feed = {name: NOISE.draw(shape, 1)}
    return [InputSpec(declared, "float32", name)], feed


def _vision(name: str) -> Net:
    return getattr(paddle.vision.models, name)(), *_image("x", 1, 3, 224, 224)


def _clas(name: str) -> Net:
    from paddleclas.ppcls.arch import backbone

    return getattr(backbone, name)(), *_image("x", 2, 3, 224, 224)


def _seg(name: str, backbone: str = "", **options: Any) -> Net:
    from paddleseg import models

    if backbone:
        options["backbone"] = getattr(models.backbones, backbone)()
    return getattr(models, name)(num_classes=5, **options), *_image(
        "x", 1, 3, 192, 256, is_free=True
    )


def _multiclass_nms(boxes: Any, scores: Any, **options: Any) -> tuple[Any, Any, None]:
    names = "score_threshold nms_top_k keep_top_k nms_threshold normalized nms_eta"
    settings = *map(options.get, names.split()), options.get("background_label", -1)
    found, _, counts = paddle._C_ops.multiclass_nms3(boxes, scores, None, *settings)
    return found, counts, None


def _det(architecture: str, size: int = 320, **config: Any) -> Net:
    from ppdet.core.workspace import create, merge_config
    from ppdet.modeling import ops

    # PaddleDetection 2.6 dates from before scalars, and from before PIR.
    if paddle.__version__.startswith("2."):
        paddle.set_flags({"FLAGS_set_to_1d": True})
    else:
        ops.multiclass_nms = _multiclass_nms
        ops.matrix_nms, ops.prior_box = paddle.vision.ops.matrix_nms, paddle.vision.ops.prior_box
    merge_config({"num_classes": 4, "norm_type": "bn", "eval_size": [size, size], **config})
    net = create(architecture)
    for layer in net.sublayers():
        if hasattr(layer, "convert_to_deploy"):
            layer.convert_to_deploy()
    net.fuse_norm = False
    specs, feed = _image("image", 1 if "RCNN" in architecture else 2, 3, size, size)
    count = len(feed["image"])
    if architecture not in ("PPYOLOE", "PicoDet"):
        feed["im_shape"] = np.full((count, 2), size, np.float32)
    feed["scale_factor"] = np.full((count, 2), 0.5, np.float32)
    specs += [InputSpec([-1, 2], "float32", name) for name in list(feed)[1:]]
    return net, [{spec.name: spec for spec in specs}], feed


def _ernie() -> Net:
    from paddlenlp.transformers import ErnieConfig, ErnieForSequenceClassification

    config = ErnieConfig(
        vocab_size=1000,
        hidden_size=96,
        num_hidden_layers=2,
        intermediate_size=256,
        use_task_id=True,
    )
    ids = np.random.default_rng(0).integers(1, 1000, (2, 17))
    ids[1, 9:] = 0
    feed = {"input_ids": ids, "token_type_ids": ids % 2}
    specs = [InputSpec([-1, -1], "int64", name) for name in feed]
    return ErnieForSequenceClassification(config), specs, feed


_NMS = {"name": "MultiClassNMS", "nms_top_k": 200, "keep_top_k": 20, "score_threshold": 0.005}
_ANCHORS = [
    [10, 13], [16, 30], [33, 23], [30, 61], [62, 45], [59, 119], [116, 90], [156, 198], [373, 326],
]  # fmt: skip
_YOLO_HEAD = {"anchors": _ANCHORS, "anchor_masks": [[6, 7, 8], [3, 4, 5], [0, 1, 2]]}
_YOLO_BOX = {"name": "YOLOBox", "conf_thresh": 0.005, "downsample_ratio": 32, "clip_bbox": True}
_YOLO = {"yolo_head": "YOLOv3Head", "post_process": "BBoxPostProcess"}
_STAGES = {
    "backbone": "ResNet",
    "neck": "FPN",
    "rpn_head": "RPNHead",
    "bbox_head": "BBoxHead",
    "bbox_post_process": "BBoxPostProcess",
}
_ROI_EXTRACTOR = {"resolution": 7, "sampling_ratio": 0, "aligned": True}
_RCNN: dict[str, Any] = {
    "ResNet": {"depth": 18},
    "FPN": {"out_channel": 32},
    "RPNHead": {
        "anchor_generator": {
            "anchor_sizes": [[32], [64], [128], [256], [512]],
            "strides": [4, 8, 16, 32, 64],
        },
        "test_proposal": {"pre_nms_top_n": 100, "post_nms_top_n": 50, "nms_thresh": 0.7},
    },
    "BBoxHead": {"bbox_assigner": None, "head": "TwoFCHead", "roi_extractor": _ROI_EXTRACTOR},
    "TwoFCHead": {"out_channel": 64},
    "BBoxPostProcess": {"decode": "RCNNBox", "nms": _NMS},
}

NETS: dict[str, Callable[[], Net]] = {
    "mobilenet_v3": partial(_vision, "mobilenet_v3_small"),
    "resnet18": partial(_vision, "resnet18"),
    "clas_lcnet": partial(_clas, "PPLCNet_x0_5"),
    "clas_hgnet": partial(_clas, "PPHGNet_tiny"),
    "clas_shufflenet": partial(_clas, "ShuffleNetV2_x0_5"),
    "clas_efficientnet": partial(_clas, "EfficientNetB0"),
    "clas_deit": partial(_clas, "DeiT_tiny_patch16_224"),
    "clas_swin": partial(_clas, "SwinTransformer_tiny_patch4_window7_224"),
    "seg_liteseg": partial(_seg, "PPLiteSeg", "STDC1"),
    "seg_bisenet": partial(_seg, "BiSeNetV2"),
    "seg_humanseg": partial(_seg, "PPHumanSegLite"),
    "seg_deeplab": partial(_seg, "DeepLabV3P", "ResNet18_vd"),
    "seg_ocrnet": partial(_seg, "OCRNet", "HRNet_W18_Small_V1", backbone_indices=[0]),
    "seg_segformer": partial(_seg, "SegFormer", "MixVisionTransformer_B0", embedding_dim=64),
    "det_yolov3": partial(
        _det,
        "YOLOv3",
        YOLOv3={"backbone": "MobileNet", "neck": "YOLOv3FPN", **_YOLO},
        MobileNet={"scale": 0.25, "feature_maps": [4, 6, 13]},
        YOLOv3Head=_YOLO_HEAD,
        BBoxPostProcess={"decode": _YOLO_BOX, "nms": _NMS},
    ),
    "det_ppyolo": partial(
        _det,
        "YOLOv3",
        YOLOv3={"backbone": "ResNet", "neck": "PPYOLOFPN", **_YOLO},
        ResNet={"depth": 18, "variant": "d", "return_idx": [1, 2, 3]},
        PPYOLOFPN={"coord_conv": True, "spp": True},
        YOLOv3Head={**_YOLO_HEAD, "iou_aware": True},
        BBoxPostProcess={
            "decode": {**_YOLO_BOX, "scale_x_y": 1.05},
            "nms": {**_NMS, "name": "MatrixNMS", "post_threshold": 0.005, "background_label": -1},
        },
    ),
    "det_ppyoloe": partial(
        _det,
        "PPYOLOE",
        depth_mult=0.33,
        width_mult=0.25,
        PPYOLOE={
            "backbone": "CSPResNet",
            "neck": "CustomCSPPAN",
            "yolo_head": "PPYOLOEHead",
            "post_process": None,
        },
        CustomCSPPAN={"spp": True, "act": "swish"},
        PPYOLOEHead={"nms": _NMS},
    ),
    "det_picodet": partial(
        _det,
        "PicoDet",
        PicoDet={"backbone": "LCNet", "neck": "LCPAN", "head": "PicoHeadV2"},
        LCNet={"scale": 0.5, "feature_maps": [3, 4, 5]},
        LCPAN={"out_channels": 64, "num_features": 4},
        PicoHeadV2={
            "conv_feat": {
                "name": "PicoFeat",
                "feat_in": 64,
                "feat_out": 64,
                "num_fpn_stride": 4,
                "share_cls_reg": True,
                "use_se": True,
            },
            "fpn_stride": [8, 16, 32, 64],
            "feat_in_chan": 64,
            "reg_max": 7,
            "cell_offset": 0.5,
            "loss_class": {"name": "VarifocalLoss", "use_sigmoid": False},
            "nms": _NMS,
        },
    ),
    "det_ssd": partial(
        _det,
        "SSD",
        300,
        SSD={"backbone": "MobileNet", "ssd_head": "SSDHead", "post_process": "BBoxPostProcess"},
        MobileNet={"with_extra_blocks": True, "feature_maps": [11, 13, 14, 15, 16, 17]},
        SSDHead={
            "kernel_size": 1,
            "padding": 0,
            "anchor_generator": {
                "steps": [0] * 6,
                "min_sizes": [60.0, 105.0, 150.0, 195.0, 240.0, 285.0],
                "max_sizes": [[], 150.0, 195.0, 240.0, 285.0, 300.0],
                "flip": True,
            },
        },
        BBoxPostProcess={"decode": {"name": "SSDBox"}, "nms": _NMS},
    ),
    "det_detr": partial(
        _det,
        "DETR",
        128,
        hidden_dim=64,
        DETR={
            "backbone": "ResNet",
            "transformer": "DETRTransformer",
            "detr_head": "DETRHead",
            "post_process": "DETRBBoxPostProcess",
        },
        ResNet={"depth": 18, "return_idx": [3]},
        DETRTransformer={"num_encoder_layers": 1, "num_decoder_layers": 1, "dim_feedforward": 128},
        DETRLoss={"matcher": {"name": "HungarianMatcher"}},
    ),
    "det_faster_rcnn": partial(_det, "FasterRCNN", FasterRCNN=_STAGES, **_RCNN),
    "det_mask_rcnn": partial(
        _det,
        "MaskRCNN",
        MaskRCNN={**_STAGES, "mask_head": "MaskHead", "mask_post_process": "MaskPostProcess"},
        MaskHead={"head": "MaskFeat", "roi_extractor": _ROI_EXTRACTOR, "mask_assigner": None},
        MaskFeat={"num_convs": 1, "out_channel": 16},
        **_RCNN,
    ),
    "det_dino": partial(
        _det,
        "DETR",
        128,
        hidden_dim=64,
        use_focal_loss=True,
        DETR={
            "backbone": "ResNet",
            "transformer": "DINOTransformer",
            "detr_head": "DINOHead",
            "post_process": "DETRBBoxPostProcess",
        },
        ResNet={"depth": 18, "return_idx": [1, 2, 3]},
        DINOTransformer={
            "num_queries": 20,
            "num_encoder_layers": 1,
            "num_decoder_layers": 2,
            "dim_feedforward": 128,
        },
        DINOHead={"loss": None},
        DETRBBoxPostProcess={"num_top_queries": 10},
    ),
    "ernie": _ernie,
}


def build(name: str) -> Net:
    paddle.seed(0)
    np.random.seed(0)
    paddle.disable_static()
    NOISE.draws.clear()
    with paddle.utils.unique_name.guard():
        net, specs, feed = NETS[name]()
    for weights in net.parameters():
        if weights.ndim > 1:
            # Heads that start as zeros would hide the layers before them, and tie every score.
            fan_in = np.prod(weights.shape[1:])
            deviation = float(weights.numpy().std() or min(0.05, 0.3 / fan_in**0.5))
            weights.set_value(NOISE.draw(weights.shape, deviation))
    net.eval()
    _calibrate(net, specs, feed)
    return net, specs, feed


def _calibrate(net: Any, specs: list[Any], feed: Feed) -> None:
    """Gives batch norms the feed's statistics. Untouched, they let the signal die or explode."""

    def measure(layer: Any, inputs: Any) -> None:
        x = inputs[0].numpy()
        axes = (0, *range(2, x.ndim))
        layer._mean.set_value(x.mean(axes))
        # The floor keeps a nearly constant input's rounding errors from being magnified.
        layer._variance.set_value(x.var(axes) + 0.1 * x.var() + 0.01)

    norms = [layer for layer in net.sublayers() if hasattr(layer, "_variance")]
    hooks = [layer.register_forward_pre_hook(measure) for layer in norms]
    tensors = {name: paddle.to_tensor(array) for name, array in feed.items()}
    with paddle.no_grad():
        net(tensors) if isinstance(specs[0], dict) else net(*tensors.values())
    for hook in hooks:
        hook.remove()
