import type { RecordPlace } from '../../model/records/privacy-records.js';
import type { RejectFilter } from '../ports/reject-store.js';

export function byPlace(left: RecordPlace, right: RecordPlace): number {
  return left.run - right.run || left.line - right.line;
}

/** Tests the conditions that staged records and rejects have in common. */
export function placeTest({
  runs,
  places,
}: Pick<RejectFilter, 'runs' | 'places'>): (place: RecordPlace) => boolean {
  const listedRuns = new Set(runs);
  const listedPlaces = new Set(places?.map(({ run, line }) => `${run} ${line}`));
  return ({ run, line }) => (!runs || listedRuns.has(run)) && (!places || listedPlaces.has(`${run} ${line}`));
}
