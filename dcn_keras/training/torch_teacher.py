"""Runs a teacher of any architecture in Transformers. Only this needs the `teacher` extra."""

import numpy as np
import torch
import transformers

from dcn_keras.training.teacher_logits import Excerpt, TeacherLogits
from dcn_keras.utils.hardware import has_cpu_bfloat16

_CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 8, 512


class TorchTeacher:
    """The question-answering model `name`, in bfloat16 where the hardware has it."""

    def __init__(self, name: str) -> None:
        on_gpu = torch.cuda.is_available()
        has_bfloat16 = torch.cuda.is_bf16_supported(False) if on_gpu else has_cpu_bfloat16()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self._model = transformers.AutoModelForQuestionAnswering.from_pretrained(
            name,
            dtype=torch.bfloat16 if has_bfloat16 else torch.float32,
            # The fused attention is slower in bfloat16 on a CPU.
            attn_implementation="eager" if has_bfloat16 and not on_gpu else None,
        ).to("cuda" if on_gpu else "cpu")
        self.batch_size = _GPU_BATCH_SIZE if on_gpu else _CPU_BATCH_SIZE

    def __call__(self, excerpts: list[Excerpt]) -> TeacherLogits:
        """Reads each excerpt as far as the model has positions."""
        questions, contexts = map(list, zip(*excerpts, strict=True))
        batch = self._tokenizer(
            questions, contexts, padding=True, pad_to_multiple_of=8, truncation=True
        )
        device = self._model.device
        inputs = {key: torch.from_numpy(np.array(ids)).to(device) for key, ids in batch.items()}
        with torch.inference_mode():
            output = self._model(**inputs)
        return TeacherLogits(
            torch.stack([output.start_logits, output.end_logits], 1).float().cpu().numpy(),
            np.array([encoding.sequence_ids for encoding in batch.encodings], object) == 1,
            np.array([encoding.offsets for encoding in batch.encodings]),
        )
