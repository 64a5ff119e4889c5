import { BenchmarkTab } from "./benchmark/BenchmarkTab";
import { CompareTab } from "./compare/CompareTab";
import { DistributedTab } from "./distributed/DistributedTab";
import { KernelTab } from "./kernel/KernelTab";
import { MemoryTab } from "./memory/MemoryTab";
import { ModuleTab } from "./module/ModuleTab";
import { OperatorTab } from "./operator/OperatorTab";
import { OverviewTab } from "./overview/OverviewTab";
import { PythonTab } from "./python/PythonTab";
import { QueryTab } from "./query/QueryTab";
import type { Tab } from "./tab";
import { TraceTab } from "./trace/TraceTab";
import { WhatIfTab } from "./whatif/WhatIfTab";

/** In the order shown. The first opens by default. */
export const TABS: readonly Tab[] = [
  { id: "overview", name: "Overview", Component: OverviewTab },
  { id: "operator", name: "Operator", Component: OperatorTab, needs: "operators" },
  { id: "kernel", name: "Kernel", Component: KernelTab, needs: "device" },
  { id: "trace", name: "Trace", Component: TraceTab, needs: "timeline" },
  { id: "module", name: "Module", Component: ModuleTab, needs: "stacks" },
  { id: "memory", name: "Memory", Component: MemoryTab, needs: "memory" },
  {
    id: "distributed",
    name: "Distributed",
    Component: DistributedTab,
    needs: "communication",
    severalProfiles: true,
  },
  { id: "whatif", name: "What-if", Component: WhatIfTab, needs: "timeline" },
  { id: "compare", name: "Compare", Component: CompareTab, severalProfiles: true, hasSides: true },
  { id: "query", name: "Query", Component: QueryTab, severalProfiles: true },
  { id: "python", name: "Python", Component: PythonTab, needs: "functions" },
  { id: "benchmark", name: "Benchmark", Component: BenchmarkTab, needs: "benchmarks" },
];
