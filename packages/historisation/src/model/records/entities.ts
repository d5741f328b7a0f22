import { groupBy } from '../batches.js';
import type { Fusion } from './records.js';

/** Which keys are one entity. A key that is fused into a fused key belongs to that one's entity. */
export class Entities {
  readonly #into: ReadonlyMap<number, number>;
  readonly #fused: ReadonlyMap<number, number[]>;

  constructor(fusions: readonly Fusion[]) {
    this.#into = new Map(fusions.map(({ bsk, into }) => [bsk, into]));
    const fused = [...this.#into.keys()].sort((left, right) => left - right);
    this.#fused = groupBy(fused, (bsk) => this.entityOf(bsk));
  }

  entityOf(bsk: number): number {
    let entity = bsk;
    while (this.#into.has(entity)) entity = this.#into.get(entity) as number;
    return entity;
  }

  /** The keys of this key's entity in order of preference: first the surviving one, then the others from the oldest on. */
  membersOf(bsk: number): number[] {
    const entity = this.entityOf(bsk);
    return [entity, ...(this.#fused.get(entity) ?? [])];
  }

  /** Every key that shares its entity with another. */
  allMembers(): number[] {
    return [...this.#fused.keys(), ...this.#into.keys()];
  }
}
