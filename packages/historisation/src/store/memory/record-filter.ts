import type { RecordPlace } from '../../model/records/privacy-records.js';
import type { PlaceFilter } from '../ports/staging-store.js';

export function byPlace(left: RecordPlace, right: RecordPlace): number {
  return left.run - right.run || left.line - right.line;
}

export function placeTest({ runs, places }: PlaceFilter): (place: RecordPlace) => boolean {
  const listedRuns = new Set(runs);
  const listedPlaces = new Set(places?.map(({ run, line }) => `${run} ${line}`));
  return ({ run, line }) => (!runs || listedRuns.has(run)) && (!places || listedPlaces.has(`${run} ${line}`));
}
