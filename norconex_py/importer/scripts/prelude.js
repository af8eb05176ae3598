// Gives a script the objects that Norconex gives it. The value of this file makes a runner from a script's source.
(function (evaluate) {
  "use strict";

  const text = (value) => String(value).toWellFormed();
  const texts = (values) => values.flat().filter((value) => value != null).map(text);

  function extend(target, methods) {
    for (const [name, value] of Object.entries(methods)) {
      Object.defineProperty(target, name, { value, writable: true, configurable: true });
    }
  }

  // java.util.List
  class List extends Array {
    static get [Symbol.species]() { return Array; }
    size() { return this.length; }
    isEmpty() { return this.length === 0; }
    contains(value) { return this.includes(value); }
    get(index) {
      if (!(index in this)) throw new RangeError(`there is no value ${index} in a list of ${this.length}`);
      return this[index];
    }
    set(index, value) { const old = this.get(index); this[index] = value; return old; }
    add(first, second) {
      if (second === undefined) this.push(first); else this.splice(first, 0, second);
      return true;
    }
    addAll(values) { for (const value of [...values]) this.push(value); return true; }
    remove(which) {
      if (typeof which === "number") { const old = this.get(which); this.splice(which, 1); return old; }
      const index = this.indexOf(which);
      return index >= 0 && this.splice(index, 1).length > 0;
    }
    clear() { this.length = 0; }
    toArray() { return [...this]; }
    iterator() {
      let at = 0;
      return { hasNext: () => at < this.length, next: () => this.get(at++) };
    }
    toString() { return `[${this.join(", ")}]`; }
  }
  const list = (values) => Object.setPrototypeOf(values, List.prototype);

  // In Norconex a script's strings have Java's methods too, and these take a regular expression as a string.
  function javaRegex(source, flags, whole) {
    const [, inline, body] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(source);
    if (/(?<!\\)(?:\\\\)*\\[AEGHQRVZh]|(?<!\\)\\z|&&/.test(body)) {
      throw new SyntaxError(`${source} needs Java's regular expressions; write it as a JavaScript one`);
    }
    const unicode = /\\[pP]\{/.test(body) ? "u" : "";
    return new RegExp(whole ? `(?<![^])(?:${body})(?![^])` : body, flags + (inline ?? "") + unicode);
  }
  const javaReplacement = (source) =>
    String(source).replace(/\\(.)|\$0|\$\{(\w+)\}/gs, (_, plain, group) =>
      group ? `$<${group}>` : plain === "$" ? "$$" : plain ?? "$&");
  const replaceAll = String.prototype.replaceAll;
  extend(String.prototype, {
    contains(part) { return this.includes(part); },
    equals(other) { return String(this) === other; },
    equalsIgnoreCase(other) { return other != null && this.toLowerCase() === String(other).toLowerCase(); },
    isEmpty() { return this.length === 0; },
    isBlank() { return this.trim().length === 0; },
    matches(regex) { return javaRegex(regex, "", true).test(this); },
    replaceFirst(regex, to) { return this.replace(javaRegex(regex, ""), javaReplacement(to)); },
    replaceAll(regex, to) {
      if (typeof regex !== "string" || typeof to === "function") return replaceAll.call(this, regex, to);
      return this.replace(javaRegex(regex, "g"), javaReplacement(to));
    },
  });

  function number(value) {
    if (value.trim() === "" || Number.isNaN(Number(value))) throw new TypeError(`"${value}" is not a number`);
    return Number(value);
  }
  const READERS = {
    String: String, Int: number, Integer: number, Long: number, Float: number, Double: number, BigDecimal: number,
    Boolean: (value) => value.toLowerCase() === "true",
  };

  let fields, keyOf, printed;
  const methods = Object.assign(Object.create(null), {
    get: (name) => fields.get(keyOf(name))?.[1] ?? null,
    put(name, values) {
      const old = fields.get(keyOf(name));
      fields.set(keyOf(name), [old?.[0] ?? text(name), list(texts([values]))]);
      return old?.[1] ?? null;
    },
    set(name, ...values) { texts(values).length ? methods.put(name, texts(values)) : methods.remove(name); },
    add(name, ...values) {
      const old = methods.get(name);
      old ? old.addAll(texts(values)) : methods.set(name, ...values);
    },
    remove(name) { const old = methods.get(name); fields.delete(keyOf(name)); return old; },
    clear() { fields.clear(); },
    containsKey: (name) => fields.has(keyOf(name)),
    size: () => fields.size,
    isEmpty: () => fields.size === 0,
    keySet: () => list([...fields.values()].map(([name]) => name)),
    values: () => list([...fields.values()].map(([, values]) => values)),
    valueList: () => list([...fields.values()].flatMap(([, values]) => values)),
    entrySet: () =>
      list([...fields.values()].map(([key, value]) => ({ key, value, getKey: () => key, getValue: () => value }))),
    forEach(action) { for (const [name, values] of [...fields.values()]) action(name, values); },
    getOrDefault: (name, fallback) => methods.get(name) ?? fallback,
    getReference: () => methods.getString("document.reference"),
    getLanguage: () => methods.getString("document.language"),
    toString: () => `{${[...fields.values()].map(([name, values]) => `${name}=${values}`).join(", ")}}`,
  });
  methods.setList = methods.set;
  methods.addList = methods.add;
  for (const [type, read] of Object.entries(READERS)) {
    methods["set" + type] = methods.set;
    methods["add" + type] = methods.add;
    methods[`get${type}s`] = (name) => list((methods.get(name) ?? []).map((value) => read(text(value))));
    methods["get" + type] = (name, fallback = type === "Boolean" ? false : null) => {
      const value = methods.get(name)?.[0];
      return value == null || (value === "" && type !== "String") ? fallback : read(text(value));
    };
  }
  // A method wins over a field of the same name, or a crawled page could break the script.
  const metadata = new Proxy({}, {
    get: (_, name) => (typeof name === "symbol" ? undefined : methods[name] ?? methods.get(name)),
    set(_, name, values) { methods.put(name, values); return true; },
    deleteProperty(_, name) { methods.remove(name); return true; },
    has: (_, name) => methods.containsKey(name),
    ownKeys: () => [...methods.keySet()],
    getOwnPropertyDescriptor: (_, name) =>
      methods.containsKey(name) ? { value: methods.get(name), enumerable: true, configurable: true } : undefined,
  });

  const print = (...parts) => { if (printed.length < 1000) printed.push(text(parts.join(" "))); };
  extend(globalThis, { print, console: { log: print }, Java: { from: Array.from.bind(Array), to: (all) => [...all] } });

  return (source) => (request) => {
    const [reference, content, parsed, sectionIndex, given, caseSensitive] = JSON.parse(request);
    keyOf = caseSensitive ? String : (name) => String(name).toLowerCase();
    fields = new Map();
    for (const field of given) { list(field[1]); fields.set(keyOf(field[0]), field); }
    printed = [];
    try {
      const result = evaluate.call(globalThis, reference, content, metadata, parsed, sectionIndex, source);
      const kept = [];
      for (const [name, values] of fields.values()) kept.push([name, texts(values)]);
      return JSON.stringify({ printed, fields: kept, result: result == null ? null : text(result) });
    } catch (error) {
      // This file's own frames would hide the line of the script.
      const frame = String(error?.stack ?? "").split("\n").find((line) => line.includes("<eval>")) ?? "";
      return JSON.stringify({ printed, error: `${text(error ?? "out of memory").replace(/\n/g, " ")}\n${frame}` });
    } finally {
      for (const name of Object.keys(globalThis)) if (name !== "performance") delete globalThis[name];
    }
  };
})(function (reference, content, metadata, parsed, sectionIndex) {
  // Outside strict mode, as scripts assign to names that they never declared.
  return eval(arguments[5]);
});
