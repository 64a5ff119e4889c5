import type { CompareParameters, Comparison } from "../../api/types";
import { useView } from "../../api/useView";
import { GroupBy } from "../../components/GroupBy";
import { Segmented } from "../../components/Segmented";
import { Loaded } from "../../components/States";
import { Table, viewRows, WITHOUT_ROWS } from "../../components/table";
import { navigate, useUrlChoice, useUrlState } from "../../state/url";
import { changeColumns } from "./columns";
import type { queryOf } from "./sides";

const GROUPING_LABELS: Record<Comparison["groupings"][number], string> = {
  operator: "Operator",
  shape: "Input shape",
  family: "Operator family",
  kernel: "Kernel",
  kernel_family: "Kernel family",
  module: "Module",
  function: "Python function",
};

const MEASURE_LABELS: Record<Comparison["measures"][number], string> = {
  host_self: "Host self",
  device_self: "Device self",
  host_total: "Host total",
  device_total: "Device total",
};

interface Props {
  outline: Comparison;
  sides: ReturnType<typeof queryOf>;
}

function ChangeTable({ outline, sides }: Props) {
  const [group_by] = useUrlChoice("compare.group", outline.groupings);
  const [asked, setMeasure] = useUrlState("compare.measure");
  const query: CompareParameters & Props["sides"] = { ...sides };
  if (group_by !== outline.group_by) query.group_by = group_by;
  if (Object.hasOwn(MEASURE_LABELS, asked)) query.measure = asked as keyof typeof MEASURE_LABELS;
  const table = useView("compare", { ...query, ...WITHOUT_ROWS });
  const setGrouping = (value: string) =>
    navigate({
      "compare.group": value === outline.group_by ? null : value,
      "compare.measure": null,
    });

  return (
    <section class="card" aria-label="What changed">
      <Loaded from={table}>
        {(result) => (
          <Table
            label="Changes"
            id="compare"
            source={viewRows("compare", query)}
            columns={changeColumns(result)}
            maxRows={12}
            toolbar={
              <GroupBy
                title={`Changes by ${GROUPING_LABELS[group_by].toLowerCase()}`}
                groupings={outline.groupings}
                labels={GROUPING_LABELS}
                value={group_by}
                onChange={setGrouping}
              />
            }
            footer={
              <>
                <span class="muted grow">Times are {result.rows_statistic}.</span>
                <Segmented
                  label="Time"
                  options={result.measures.map((value) => ({
                    value,
                    label: MEASURE_LABELS[value],
                  }))}
                  value={result.measure ?? "host_self"}
                  onChange={setMeasure}
                />
              </>
            }
          />
        )}
      </Loaded>
    </section>
  );
}

export function Changes(props: Props) {
  return props.outline.groupings.length ? <ChangeTable {...props} /> : null;
}
