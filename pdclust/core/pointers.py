"""Named tuples passed by address.

numba hands a tuple to a helper as one argument for each field of each array in it: some hundreds, for the
state of a tree. A kernel that wraps its tuples in :func:`by_reference` passes one pointer instead, which
compiles and runs much faster. Fields read as before.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):
    """The numba type of a pointer to a named tuple."""

    def __init__(self, target: Any) -> None:
        self.target, self.instance_class = target, target.instance_class
        super().__init__(f"Reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return f"Reference_{self.instance_class.__name__}", ()


@register_model(Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


def _field(reference: Reference, name: str) -> Any:
    """The type of a field. A nested tuple of arrays stays behind a pointer."""
    field = reference.target[reference.target.fields.index(name)]
    nested = isinstance(field, types.BaseNamedTuple) and any(isinstance(part, types.Array) for part in field)
    return Reference(field) if nested else field


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return _field(reference, name) if name in reference.target.fields else None


@lower_getattr_generic(Reference)
def _load_field(context: Any, builder: Any, reference: Reference, value: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, value, 0, reference.target.fields.index(name))
    return address if isinstance(_field(reference, name), Reference) else builder.load(address)


@intrinsic
def by_reference(typing: Any, target: Any) -> Any:
    """A pointer to a copy of the tuple, valid until the calling kernel returns."""
    return Reference(target)(target), lambda context, builder, _, values: cgutils.alloca_once_value(builder, values[0])
