"""Time per module, for torch's `nn.Module`, Lightning's hooks and nnabla's parameter scopes."""
