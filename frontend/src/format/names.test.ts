import { expect, test } from "vitest";
import { shortenName, shortenNames, shortText } from "./names";
import cases from "./shared-cases.json";

const shorten = (...names: string[]) => [...shortenNames(names).values()].map(shortText);
const elementwise = (width: number, functor: string) =>
  `void at::native::vectorized_elementwise_kernel<${width}, at::native::${functor}, ` +
  `std::array<char*, 3ul> >(int, at::native::${functor}, std::array<char*, 3ul>)`;

test.each([
  "aten::cudnn_convolution_backward_weight",
  "autograd::engine::evaluate_function: ConvolutionBackward0",
  "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
  "<built-in method conv2d of type object at 0x7f00aa00>",
  "Memcpy HtoD (Pageable -> Device) with some more words (x)",
  "",
])("%s is no C++ function and stays whole", (name) => {
  expect(shortText(shortenName(name))).toBe(name);
});

test.each(cases.kernels)("%s is called %s, as in Python", (name, short) => {
  expect(shortenName(name).head).toBe(short);
});

test("mangled names of one function are told apart", () => {
  const mangled = (size: number) => `_ZN3lib12scale_by_twoIfLi4ELi${size}ELb0EEEvPT_S1_i`;
  expect(shorten(mangled(64), mangled(128))).toEqual(["scale_by_two 64", "scale_by_two 128"]);
});

test("a template keeps its function and its functor", () => {
  expect(shorten(elementwise(4, "CUDAFunctor_add<float>"))).toEqual([
    "vectorized_elementwise_kernel CUDAFunctor_add",
  ]);
});

test("names that would look alike gain the words that differ", () => {
  const names = [
    elementwise(4, "FillFunctor<float>"),
    elementwise(4, "FillFunctor<long>"),
    elementwise(2, "FillFunctor<float>"),
  ];
  expect([...shortenNames(names).values()].map(({ hints }) => hints)).toEqual([
    ["FillFunctor", "4", "float"],
    ["FillFunctor", "4", "long"],
    ["FillFunctor", "2"],
  ]);
});

test("anonymous namespaces, return types and clipped ends do not hide the function", () => {
  expect(
    shorten(
      "void at::native::(anonymous namespace)::max_pool_forward<float, int>(int, float const*)",
      "std::enable_if<((8)>(0)), void>::type internal::gemvx::kernel<int, float>(Params<float>)",
      "void cudnn::detail::dgrad_engine<float, 128, 6, 8, 3, 3, 5, false>(int, in…",
      "void cutlass::Kernel2<cutlass_80_tensorop_gemm_64x64>(cutlass_80_tensorop_gemm_64x64::Params)",
    ),
  ).toEqual(["max_pool_forward", "kernel", "dgrad_engine", "cutlass_80_tensorop_gemm_64x64"]);
});

test("long plain names that start alike show where they part", () => {
  const gemm = (tile: string) => `sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_${tile}_execute_kernel`;
  expect(shorten(gemm("tilesize64x64"))).toEqual([gemm("tilesize64x64")]);
  expect(shorten(gemm("tilesize64x64"), gemm("tilesize128x64"))).toEqual([
    "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n… tilesize64x64",
    "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n… tilesize128x64",
  ]);
});

test("names that differ only by namespace stay whole", () => {
  const names = ["first", "second"].map(
    (space) => `void ${space}::reduce<float, 512>(float const*, float*)`,
  );
  expect(shorten(...names)).toEqual(names);
});
