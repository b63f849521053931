#pragma once

#include <string_view>

/// All HTML of the reports, as templates for inja, which escapes every value that it prints. An
/// empty text is null here, and so counts as false.
namespace unsmear::page_template {

inline constexpr std::string_view start = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 1440px; margin: 0 auto; padding: 16px 28px 48px; overflow-wrap: anywhere; }
h1 { font-size: 26px; margin: 12px 0; }
h2 { font-size: 20px; margin: 40px 0 8px; border-bottom: 1px solid #ccc; }
h3 { font-size: 16px; margin: 24px 0 4px; }
p { max-width: 62em; margin: 8px 0; }
a { color: #0b5c94; text-decoration: none; }
nav a { margin-right: 18px; white-space: nowrap; }
small, figcaption { color: #5c5c5c; font-size: 12px; font-weight: normal; }
.box { border-left: 6px solid; padding: 10px 18px; margin: 14px 0; }
.box p { max-width: none; }
.box ul { margin: 6px 0; padding-left: 20px; }
.box strong { font-size: 22px; }
.passed { background: #e8f5ec; border-left-color: #1e7d45; }
.failed { background: #fbe3e0; border-left-color: #b3261e; }
.tolerated { background: #fff4d6; border-left-color: #c98a00; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; margin: 10px 0; font-size: 14px; }
th, td { padding: 3px 10px; text-align: left; vertical-align: baseline; }
.numbers { border: solid #333; border-width: 2px 0; font-variant-numeric: tabular-nums; }
.numbers thead { border-bottom: 1px solid #333; }
.numbers td, .numbers thead th + th { text-align: right; }
.numbers td { white-space: nowrap; }
.numbers th { min-width: 7em; max-width: 16em; }
.numbers tbody th { font-weight: normal; }
td.word { white-space: nowrap; }
td.failed { font-weight: bold; }
.plots { display: grid; grid-template-columns: repeat(4, 1fr); gap: 16px 12px; margin: 12px 0; }
@media (max-width: 1100px), print { .plots { grid-template-columns: repeat(2, 1fr); } }
@media (max-width: 560px) { .plots { grid-template-columns: 1fr; } }
figure { margin: 0; min-width: 0; break-inside: avoid; }
figcaption { text-align: center; }
figcaption.failed { color: #8c1d18; font-weight: bold; }
svg { display: block; width: 100%; }
svg rect { shape-rendering: crispEdges; }
</style>
<title>{{ title }}</title></head><body>
<h1>{{ title }}</h1>)";

inline constexpr std::string_view end = R"(<p><small>unsmear {{ version }}</small></p>
</body></html>)";

inline constexpr std::string_view navigation = R"(<nav>
{% for link in links %}<a href="#{{ link.0 }}">{{ link.1 }}</a>
{% endfor %}</nav>)";

inline constexpr std::string_view heading = R"(<h2 id="{{ anchor }}">{{ title }}</h2>)";

inline constexpr std::string_view subheading =
    R"(<h3>{{ title }}{% if small %} <small>{{ small }}</small>{% endif %}</h3>)";

inline constexpr std::string_view paragraph = R"(<p>{% for span in spans -%}
{% if span.style == "plain" %}{{ span.text }}{% else if span.style == "bold" -%}
<b>{{ span.text }}</b>{% else if span.style == "italic" -%}
<i>{{ span.text }}</i>{% else if span.style == "code" -%}
<code>{{ span.text }}</code>{% else if span.style == "link" -%}
<a href="#{{ span.text }}">{{ span.text }}</a>{% else -%}
<span class="{{ span.style }}">{{ span.text }}</span>{% endif %}{% endfor %}</p>)";

inline constexpr std::string_view table = R"(<div class="scroll"><table class="numbers"><thead>
{% for row in rows %}<tr>{% for cell in row -%}
<{{ cell.tag }}{% if cell.outcome %} class="{{ cell.outcome }}"{% endif %}>{{ cell.text -}}
{% if cell.small %} <small>{{ cell.small }}</small>{{ cell.after }}{% endif -%}
{% if cell.below %}<br><small>{{ cell.below }}</small>{% endif %}</{{ cell.tag }}>{% endfor %}</tr>
{% if loop.is_first %}</thead><tbody>{% endif %}{% endfor %}</tbody></table></div>)";

inline constexpr std::string_view verdict = R"(<div class="box {{ style }}">
<strong>{{ word }}</strong><p>{{ summary }}.</p>
{% if kinds %}<ul>{% for kind in kinds -%}
{% for message in kind.messages %}<li>{{ message }}</li>{% endfor -%}
{% if kind.more %}<li><a href="#checks">{{ kind.more }} more of {{ kind.name }}</a></li>{% endif -%}
{% endfor %}</ul>{% endif %}
{% if left_out %}<p>Events left out since their weight is not finite: {{ left_out }}.</p>{% endif %}
</div>)";

inline constexpr std::string_view context = R"({% for warning in warnings -%}
<div class="box tolerated"><b>Warning:</b> {{ warning }}</div>
{% endfor %}<table>{% for fact in facts %}
<tr><th style="min-width: 11em">{{ fact.0 }}</th><td>{{ fact.1 }}</td></tr>{% endfor %}</table>)";

inline constexpr std::string_view checks = R"(<p>A check <span class="failed">fails</span> where its
deviation is beyond the tolerance and significant: p &lt; {{ p_threshold }}, so that a right result
fails at most {{ false_alarms }}% of its reports. A significant deviation within the tolerance is
<span class="tolerated">tolerated</span>. A pass excludes the stated deviation at 95% confidence;
where the events are too few for that, there is no verdict.</p>
<table><tr><th>Check</th><th>Outcome</th><th>Finding</th><th>p</th><th>Tolerance</th>
<th>Excludes</th></tr>{% for check in checks %}
<tr><td>{{ check.title }}</td><td class="{{ check.outcome }} word">{{ check.outcome }}</td>
<td>{{ check.finding }}</td>{% for n in check.numbers %}<td class="word">{{ n }}</td>{% endfor -%}
</tr>{% endfor %}</table>{% if reasons %}<p>The reasons for the tolerances:</p>
<ul>{% for why in reasons %}<li><b>{{ why.0 }}:</b> {{ why.1 }}.</li>{% endfor %}</ul>{% endif %})";

// ROOT's SVG, which ROOT has escaped, goes between the start and the end of its figure.

inline constexpr std::string_view figure_start =
    R"({% if starts_grid %}<div class="plots">{% endif %}<figure id="{{ name }}">)";

inline constexpr std::string_view figure_end = R"({% if failed -%}
<figcaption class="failed">Failed: {% else %}<figcaption>{% endif %}{{ caption }}</figcaption>
</figure>{% if ends_grid %}</div>{% endif %})";

}  // namespace unsmear::page_template
