import { Card } from "../components/Card";
import { CodeBlock } from "../components/Copy";
import { profileList } from "../state/profiles";
import { useWarnings } from "../state/warnings";
import { Warnings } from "./Notices";

const RECIPES = {
  "Any Python script": "multiprof run --logdir LOGDIR/my-run train.py",
  PyTorch: `from torch.profiler import profile, schedule, tensorboard_trace_handler

with profile(
    schedule=schedule(wait=1, warmup=1, active=5, repeat=1),
    on_trace_ready=tensorboard_trace_handler("LOGDIR/my-run"),
    record_shapes=True,
) as profiler:
    for batch in loader:
        train_step(batch)
        profiler.step()`,
  nnabla: `from nnabla.utils.profiler import GraphProfiler, GraphProfilerCsvWriter

profiler = GraphProfiler(loss, device_id=0, ext_name="cudnn", solver=solver)
profiler.run()
with open("LOGDIR/my-run/profile.csv", "w", newline="") as file:
    GraphProfilerCsvWriter(profiler, file=file).write()`,
  "Nsight Systems": `nsys profile --output report python train.py
nsys export --type sqlite --output LOGDIR/my-run/report.sqlite report.nsys-rep`,
};

/** What an empty logdir shows. */
export function Welcome() {
  useWarnings(profileList.value?.warnings);
  return (
    <div class="content">
      <div class="welcome stack">
        <Warnings />
        <h1>No profiles in this logdir yet</h1>
        <p class="muted">
          Record one into any folder under it. Each folder becomes a run, and appears here by
          itself. Scalars and other summaries get their own tabs at the top, once you reload.
        </p>
        {Object.entries(RECIPES).map(([tool, code]) => (
          <Card key={tool} title={tool}>
            <CodeBlock code={code} />
          </Card>
        ))}
      </div>
    </div>
  );
}
