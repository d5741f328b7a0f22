interface SlotOptions {
  /**
   * The value is a setting of the handle, so a handle from `joinTransaction` shares it. Without this flag that handle
   * gets a new value on Postgres, because a cache must not keep data that may still be rolled back.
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
