/** Where an entry stands in the activity feed. */
export interface FeedPosition {
  /** A timestamp as Postgres prints it in UTC. Such texts sort by time. */
  readonly at: string;
  /** Orders the entries of one instant. It is compared item by item, as Postgres compares arrays. */
  readonly rank: readonly number[];
}

/** Negative if `left` is older. */
export function comparePositions(left: FeedPosition, right: FeedPosition): number {
  if (left.at !== right.at) return left.at < right.at ? -1 : 1;
  const differing = left.rank.findIndex((item, index) => item !== right.rank[index]);
  if (differing < 0) return left.rank.length - right.rank.length;
  return (left.rank[differing] as number) - (right.rank[differing] ?? -1);
}
