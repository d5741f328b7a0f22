import { median, seconds } from '../suite.js';

/** The median time of each method. They take turns, and are told the number of the turn. */
export async function inTurns<Name extends string>(
  turns: number,
  methods: Record<Name, (turn: number) => Promise<unknown>>,
): Promise<Record<Name, number>> {
  const names = Object.keys(methods) as Name[];
  const times = names.map((): number[] => []);
  for (let turn = 0; turn < turns; turn++) {
    for (const [index, name] of names.entries()) times[index]?.push(await seconds(() => methods[name](turn)));
  }
  const medians = names.map((name, index) => [name, median(times[index] as number[])]);
  return Object.fromEntries(medians);
}

/** Counted from 0, which is 1 January 2026. */
export function dayOf(number: number): string {
  return new Date(Date.UTC(2026, 0, 1 + number)).toISOString().slice(0, 10);
}
