import type { ComponentChildren } from "preact";
import { Icon, type IconName, type Tone } from "./Icon";

interface CardProps {
  title: ComponentChildren;
  /** What stands at the far end of its header. */
  aside?: ComponentChildren;
  padded?: boolean;
  children: ComponentChildren;
}

export function Card({ title, aside, padded, children }: CardProps) {
  return (
    <section class="card">
      <header class="cluster">
        <h2>{title}</h2>
        {aside && <div class="cluster push small muted">{aside}</div>}
      </header>
      {padded ? <div class="padded stack">{children}</div> : children}
    </section>
  );
}

interface NoticeProps {
  tone?: Tone;
  icon?: IconName;
  role?: "alert" | "status";
  children: ComponentChildren;
}

export function Notice({ tone = "grey", icon = "info", role, children }: NoticeProps) {
  return (
    <div class="notice" data-tone={tone} role={role}>
      <Icon name={icon} />
      <div class="grow">{children}</div>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <b>{title}</b>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Labelled values. One that is absent is left out. */
export function Facts({ of: facts }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([label, value]) =>
          !!value && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Segments({
  label,
  links,
}: {
  label: string;
  links: { name: string; href: string; current: boolean }[];
}) {
  return (
    <nav class="segments" aria-label={label}>
      {links.map(({ name, href, current }) => (
        <a key={href} href={href} aria-current={current ? "true" : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}

export function BackLink({ href, children }: { href: string; children: ComponentChildren }) {
  return (
    <p>
      <a class="quiet-link back" href={href}>
        <Icon name="back" />
        {children}
      </a>
    </p>
  );
}

/** Says that a list was cut. */
export const LeftOut = ({ count, of = "more" }: { count: number; of?: string }) =>
  count > 0 ? (
    <p class="left-out small muted">
      {count.toLocaleString("en-US")} {of} not shown
    </p>
  ) : null;
