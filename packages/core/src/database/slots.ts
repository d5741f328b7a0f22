interface SlotOptions {
  /**
   * The value is a setting, or holds only what is committed, so a joined handle shares it. Without this flag such a
   * handle gets a new value on Postgres, because a cache must not keep data that may still be rolled back.
   */
  readonly shared?: boolean;
}

/** Gives the value that is stored under `name`, and creates it on first use. */
export type Slots = <T>(name: string, create: () => T, options?: SlotOptions) => T;

export function createSlots(): Slots {
  const slots = new Map<string, unknown>();
  return <T>(name: string, create: () => T): T => {
    if (!slots.has(name)) slots.set(name, create());
    return slots.get(name) as T;
  };
}
