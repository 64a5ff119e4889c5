import type { ProfileInfo } from "../api/types";
import { Picker, type PickerOption } from "../components/Picker";
import { tip } from "../components/Tooltip";
import { formatBytes, plural } from "../format/numbers";
import { closest, currentProfile, profiles } from "../state/profiles";
import { openProfile } from "../state/switching";

type Field = "run" | "worker" | "span";

const natural = new Intl.Collator("en", { numeric: true });

function note(members: ProfileInfo[], field: Field, among: ProfileInfo[]): string {
  const [only] = members;
  if (members.every((info) => info.error)) return "unreadable";
  if (field === "run") {
    const sources = [...new Set(members.map((info) => info.source))].join(", ");
    return members.length > 1 ? `${sources} · ${plural(members.length, "profile")}` : sources;
  }
  if (members.length > 1) return plural(members.length, "span");
  const size = formatBytes(only?.size_bytes);
  return field === "span" && among.length > 1 && only === among.at(-1) ? `newest · ${size}` : size;
}

function FieldPicker(props: { label: string; field: Field; among: ProfileInfo[] }) {
  const { label, field, among } = props;
  const current = currentProfile.value;
  const groups = new Map<string, ProfileInfo[]>();
  for (const info of among) {
    const value = String(info[field]);
    if (!groups.get(value)?.push(info)) groups.set(value, [info]);
  }
  const options: PickerOption[] = [...groups]
    .sort(([a], [b]) => natural.compare(a, b))
    .map(([value, members]) => ({
      value,
      label: value,
      note: note(members, field, among),
      failed: members.every((info) => info.error),
    }));
  return (
    <Picker
      label={label}
      options={options}
      value={current && String(current[field])}
      onChange={(value) => openProfile(closest(groups.get(value) ?? [], current)?.id)}
    />
  );
}

export function ProfilePickers() {
  const current = currentProfile.value;
  const ofRun = profiles.value.filter((info) => info.run === current?.run);
  const ofWorker = ofRun.filter((info) => info.worker === current?.worker);
  const latest = ofWorker.filter((info) => !info.error).at(-1);
  const files = () => current?.files.map((file) => <p key={file}>{file}</p>);
  return (
    <>
      <FieldPicker label="Run" field="run" among={profiles.value} />
      {current && (
        <>
          <FieldPicker label="Worker" field="worker" among={ofRun} />
          <FieldPicker label="Span" field="span" among={ofWorker} />
          {latest && latest.span > current.span && (
            <button type="button" class="button quiet" onClick={() => openProfile(latest.id)}>
              Open the newest
            </button>
          )}
          <span class="profile-source muted" tabIndex={0} {...tip(files)}>
            {current.source} · {formatBytes(current.size_bytes)}
          </span>
        </>
      )}
    </>
  );
}
