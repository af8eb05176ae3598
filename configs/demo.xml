<?xml version="1.0" encoding="UTF-8"?>
<!-- The config that "norconex-py demo" runs. It sets the variables "site" and "folder" in demo.variables. -->
<httpcollector id="demo">
  <workDir>${folder|'demo-output'}/work</workDir>
  <crawlers>
    <crawler id="allotments">
      <startURLs stayOnDomain="true" stayOnPort="true">
        <url>${site|'http://127.0.0.1:8642'}/</url>
      </startURLs>

      <!-- The site is on this machine. Without this element, requests are 3 seconds apart. -->
      <delay default="100 ms"/>

      <importer>
        <preParseHandlers>
          <handler class="DOMDeleteTransformer">
            <dom selector="nav"/>
          </handler>
        </preParseHandlers>
        <postParseHandlers>
          <handler class="KeepOnlyTagger">
            <fieldMatcher method="csv">title,description,document.contentType,collector.depth</fieldMatcher>
          </handler>
        </postParseHandlers>
      </importer>

      <committers>
        <committer class="JSONFileCommitter">
          <directory>${folder|'demo-output'}/documents</directory>
          <indent>2</indent>
        </committer>
      </committers>
    </crawler>
  </crawlers>
</httpcollector>
