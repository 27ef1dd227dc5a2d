"""Numba's own pipeline with three more steps. Other people's Numba code is not affected."""

from collections.abc import Callable
from typing import Any

from bellmark.compile import internals, jit
from bellmark.compile.faithful import rewriting, vetting
from bellmark.compile.faithful.lowering import CheckedLowering

_step = internals.register_pass(mutates_CFG=True, analysis_only=False)


def compiled(function: Callable[..., Any]) -> Any:
    """A dispatcher for a plain function, which keeps Python's meaning."""
    return jit.as_guarded_argument(function, pipeline_class=_Compiler)


@_step
class _Rewrite(internals.MakeFunctionToJitFunction):
    _name = "bellmark_rewrite"

    def run_pass(self, state: Any) -> bool:
        inner = rewriting.inner_functions(state.func_ir)
        super().run_pass(state)
        for assignment in inner:  # Numba has just handed these to its own pipeline.
            if isinstance(assignment.value, internals.ir.Global):
                assignment.value.value = compiled(assignment.value.value.py_func)
        rewriting.rewrite(state.func_ir, _sum)
        return True


@_step
class _Vet(internals.NopythonTypeInference):
    _name = "bellmark_vet"

    def run_pass(self, state: Any) -> bool:
        super().run_pass(state)
        state.metadata["numpy_types"] = vetting.vet(state.func_ir, state.typemap)
        return True


@_step
class _Lower(internals.NativeLowering):
    _name = "bellmark_lower"
    lowering_class = CheckedLowering


class _Compiler(internals.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        ours = {step.__base__: step for step in (_Rewrite, _Vet, _Lower)}
        pipeline = internals.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [(ours.get(step, step), purpose) for step, purpose in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


@compiled
def _sum(values: Any, start: Any = 0) -> Any:
    for value in values:
        start = start + value
    return start
