import { concealedName, isConcealed } from '@red/surrogate-keys/internal';
import type { RunInfo } from '../../model/run.js';
import { type RunFilter, searchableLabels } from '../run-store.js';

export function fitsFilter(run: RunInfo, filter: RunFilter): boolean {
  return (
    searchableLabels.every((label) => filter[label] === undefined || filter[label] === run[label]) &&
    (filter.ids?.includes(run.id) ?? true) &&
    (filter.groups?.includes(run.group) ?? true) &&
    (filter.dependsOn?.some((group) => run.dependsOn.includes(group)) ?? true) &&
    (filter.statuses?.includes(run.status) ?? true) &&
    (filter.file === undefined || isNamed(run, filter.file)) &&
    (filter.checksum === undefined || filter.checksum === run.checksum) &&
    Object.entries(filter.parameters ?? {}).every(([name, value]) => run.parameters[name] === value) &&
    within(run.startedAt, filter.startedFrom, filter.startedTo) &&
    within(run.businessDate, filter.businessFrom, filter.businessTo) &&
    run.id < (filter.before ?? Number.POSITIVE_INFINITY)
  );
}

function isNamed({ file }: RunInfo, name: string): boolean {
  return !!file && file.name === (isConcealed(file.name) ? concealedName(name) : name);
}

function within(time: string | undefined, from: string | undefined, to: string | undefined): boolean {
  if (time === undefined) return from === undefined && to === undefined;
  return (from === undefined || time >= from) && (to === undefined || time < to);
}
