<?xml version="1.0" encoding="UTF-8"?>
<!--
  Writes a site's broken links, each with a page that holds it, to reports/urlstatuses-site.csv.

    norconex-py start configs/broken-links.xml -clean -Dsite=https://www.example.com/
-->
<httpcollector id="links">
  <workDir>work</workDir>
  <crawlers>
    <crawler id="site">
      <startURLs stayOnDomain="true">
        <url>${site|'https://www.example.com/'}</url>
      </startURLs>
      <delay default="1 second"/>

      <eventListeners>
        <listener class="URLStatusCrawlerEventListener">
          <!-- -1 stands for no answer at all. -->
          <statusCodes>400-599, -1</statusCodes>
          <outputDir>reports</outputDir>
        </listener>
      </eventListeners>

      <!-- Only the links matter, so no document is parsed or kept. -->
      <importer>
        <preParseHandlers>
          <handler class="RejectFilter"/>
        </preParseHandlers>
      </importer>
      <committers>
        <committer class="NilCommitter"/>
      </committers>
    </crawler>
  </crawlers>
</httpcollector>
