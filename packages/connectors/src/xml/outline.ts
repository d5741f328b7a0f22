import { localName, type Namespaces, namespaceOf } from './namespaces.js';

type Kind = 'element' | 'attribute' | 'text';

/** What a document has shown so far of all the elements, or attributes, with one path. */
export class Outline {
  /** In the order in which they first came. */
  readonly children: Outline[] = [];
  /** The `name` of each child. */
  readonly names: string[] = [];
  /** Whether it has come twice within one parent, or is declared to be a list. */
  repeats: boolean = false;
  hasText: boolean = false;
  isRecord: boolean = false;
  /** Its position among its parent's children. */
  readonly place: number;
  /** Stands for it in the text of a record. Unlike `name`, this never changes. */
  readonly key: string;
  /** The number of the element that it was last seen in. */
  lastParent: number = -1;
  /** The element that came after it last time, and the one that came first within it. They save most look-ups. */
  next: Outline | undefined = undefined;
  first: Outline | undefined = undefined;
  /** The namespaces under which `written` is known to mean this outline. */
  namespaces: Namespaces | undefined = undefined;
  /** Its attributes that have no prefix, by name. */
  readonly plainAttributes: Map<string, Outline> = new Map();
  readonly #byIdentity = new Map<string, Outline>();
  readonly #byKey = new Map<string, Outline>();

  constructor(
    readonly parent: Outline | undefined,
    readonly kind: Kind,
    /** The name with its prefix, as it was first written. */
    readonly written: string,
    readonly local: string,
  ) {
    this.place = parent?.children.length ?? 0;
    this.key = parent?.childOfKey(local) ? `${local} (${this.place + 1})` : local;
  }

  /** The name of its field: the local name, unless a sibling has that too. */
  get name(): string {
    return this.parent?.names[this.place] ?? '';
  }

  /** The local names from the root element down to it. */
  get path(): string[] {
    return this.parent ? [...this.parent.path, this.local] : [];
  }

  childOfKey(key: string): Outline | undefined {
    return this.#byKey.get(key);
  }

  /** Finds or adds a child. With `namespaces`, `written` may have a prefix. */
  child(kind: Kind, written: string, namespaces?: Namespaces): Outline {
    const local = namespaces ? localName(written) : written;
    const identity = `${kind} ${namespaces ? namespaceOf(written, namespaces) : ''} ${local}`;
    const known = this.#byIdentity.get(identity);
    if (known) return known;
    const child = new Outline(this, kind, written, local);
    const namesake = this.#byKey.get(local);
    this.#byIdentity.set(identity, child);
    this.#byKey.set(child.key, child);
    this.children.push(child);
    this.names.push(local);
    if (namesake) {
      this.names[namesake.place] = namesake.#fullName();
      this.names[child.place] = child.#fullName() === namesake.name ? child.key : child.#fullName();
    }
    return child;
  }

  #fullName(): string {
    if (this.kind === 'text') return '#text';
    return this.kind === 'attribute' ? `@${this.written}` : this.written;
  }
}

/**
 * Gives a value the shape that its outline has in the whole file. So a child that repeats anywhere is an array
 * everywhere, and an element that has fields anywhere is an object everywhere.
 */
export function shapedValue(value: unknown, outline: Outline): unknown {
  if (value === null) return null;
  if (!outline.repeats) return shapedItem(value, outline);
  return (Array.isArray(value) ? value : [value]).map((item) => shapedItem(item, outline));
}

function shapedItem(value: unknown, outline: Outline): unknown {
  if (value === null || outline.children.length === 0) return value;
  if (typeof value !== 'object') return { '#text': value };
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => {
      const child = outline.childOfKey(key);
      return child ? [child.name, shapedValue(member, child)] : [key, member];
    }),
  );
}
