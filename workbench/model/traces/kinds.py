"""How TVM lays out each kind of instruction in JSON. It has no call that lists them."""

from typing import NamedTuple

POSTPROC = "EnterPostproc"
GET_BLOCK = "GetSBlock"
CATEGORICAL = "SampleCategorical"
PERFECT_TILE = "SamplePerfectTile"
PARTITIONED_TILE = "SamplePartitionedTile"
COMPUTE_LOCATION = "SampleComputeLocation"
TILES = (PERFECT_TILE, PARTITIONED_TILE)
SAMPLING = frozenset((*TILES, CATEGORICAL, COMPUTE_LOCATION))


class InstructionKind(NamedTuple):
    """The layout of one kind of instruction in TVM's JSON.

    `method` is that of `Schedule`. Inputs and attributes go by the names of its parameters.

    A last input that starts with `*` takes all that are left. `listed` says that the method
    returns a list.
    """

    method: str
    inputs: tuple[str, ...]
    attrs: tuple[str, ...]
    listed: bool

    @property
    def variadic(self) -> bool:
        return bool(self.inputs) and self.inputs[-1].startswith("*")


_TABLE = """
AddUnitLoop           add_unit_loop           block_or_loop |
Annotate              annotate                block_or_loop ann_val | ann_key
AnnotateBufferAccess  annotate_buffer_access  block buffer_index buf_type gen_new_ranges |
Bind                  bind                    loop | thread_axis
Blockize              blockize                target | preserve_unit_iters
CacheIndex            cache_index[]           block | storage_scope cse_thresh
CacheInplace          cache_inplace[]         block | read_buffer_index storage_scope
CacheRead             cache_read              block consumer_blocks |
                                              read_buffer_index storage_scope
CacheWrite            cache_write             block consumer_blocks |
                                              write_buffer_index storage_scope
ComputeAt             compute_at              block loop | preserve_unit_loops index
ComputeInline         compute_inline          block |
DecomposePadding      decompose_padding       block loop |
DecomposeReduction    decompose_reduction     block loop |
EnterPostproc         enter_postproc          |
Fuse                  fuse                    *loops | preserve_unit_iters
FuseReductionEpilogue fuse_reduction_epilogue reduction_block epilogue_block |
GetChildBlocks        get_child_blocks[]      block_or_loop |
GetConsumers          get_consumers[]         block |
GetLoops              get_loops[]             block |
GetOutputBlocks       get_output_blocks[]     scope_block |
GetProducers          get_producers[]         block |
GetSBlock             get_sblock              | name func_name
LoopPartition         loop_partition[]        loop *factors | preserve_unit_iters
Merge                 merge                   *loops |
PadEinsum             pad_einsum              block | padding
Parallel              parallel                loop |
RFactor               rfactor                 loop | factor_axis
ReIndex               reindex                 block | buffer buf_type
ReadAt                read_at                 loop block | read_buffer_index storage_scope
ReindexCacheRead      reindex_cache_read      block index_map | read_buffer_index storage_scope
ReindexCacheWrite     reindex_cache_write     block index_map | write_buffer_index storage_scope
Reorder               reorder                 *ordered_loops |
ReorderBlockIterVar   reorder_block_iter_var  block new_order |
ReverseComputeAt      reverse_compute_at      block loop | preserve_unit_loops index
ReverseComputeInline  reverse_compute_inline  block |
RollingBuffer         rolling_buffer          block | write_buffer_index
SampleCategorical     sample_categorical      | candidates probs
SampleComputeLocation sample_compute_location block |
SamplePartitionedTile sample_partitioned_tile[] loop | n partition_pos innerpart_factor
SamplePerfectTile     sample_perfect_tile[]   loop | n max_innermost_factor
SetScope              set_scope               block | buffer_index storage_scope
Split                 split[]                 loop *factors |
                                              preserve_unit_iters disable_predication
StorageAlign          storage_align           block | buffer_index axis factor offset
Tensorize             tensorize               block_or_loop | tensor_intrin preserve_unit_iters
TransformBlockLayout  transform_block_layout  block | index_map
TransformLayout       transform_layout        block index_map |
                                              buffer buf_type pad_value assume_injective_transform
Unannotate            unannotate              block_or_loop | ann_key
Unroll                unroll                  loop |
UnsafeHideBufferAccess unsafe_hide_buffer_access block buf_type buf_index_array |
UnsafeSetDType        unsafe_set_dtype        block | buffer_index dtype
Vectorize             vectorize               loop |
WriteAt               write_at                loop block | write_buffer_index storage_scope
"""


def _row(line: str) -> tuple[str, InstructionKind]:
    head, _, attrs = line.partition("|")
    name, method, *inputs = head.split()
    return name, InstructionKind(
        method.rstrip("[]"), tuple(inputs), tuple(attrs.split()), "[" in method
    )


KINDS = dict(map(_row, _TABLE.replace("\n ", " ").strip().splitlines()))

INDEX_MAPS = ("index_map", "pad_value", "gen_new_ranges")
"""The parameters that hold an IndexMap, as JSON in a string."""


def samples(kind: str) -> bool:
    return kind in SAMPLING


def is_pure(kind: str) -> bool:
    """Whether it leaves the IR alone."""
    return kind.startswith(("Get", "Sample"))
