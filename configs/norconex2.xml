<?xml version="1.0" encoding="UTF-8"?>
<!--
  A Norconex 2.x config runs as it is, and writes its generation's fields and files.

    norconex-py -a start -c configs/norconex2.xml
    norconex-py migrate configs/norconex2.xml -o migrated
-->
#set($core = "com.norconex.collector.core")
#set($importer = "com.norconex.importer.handler")
<httpcollector id="docs">
  <logsDir>logs</logsDir>
  <crawlerDefaults>
    <workDir>work</workDir>
    <userAgent>ExampleSearch/1.0</userAgent>
    <delay default="1000"/>
    <maxDepth>3</maxDepth>
  </crawlerDefaults>
  <crawlers>
    <crawler id="manual">
      <startURLs stayOnDomain="true">
        <url>https://www.example.com/manual/</url>
      </startURLs>
      <referenceFilters>
        <filter class="${core}.filter.impl.RegexReferenceFilter" onMatch="include">https://www\.example\.com/manual/.*</filter>
      </referenceFilters>
      <importer>
        <postParseHandlers>
          <tagger class="${importer}.tagger.impl.KeepOnlyTagger">
            <fields>title,description,document.reference</fields>
          </tagger>
        </postParseHandlers>
      </importer>
      <committer class="com.norconex.committer.core.impl.XMLFileCommitter">
        <directory>documents</directory>
        <pretty>true</pretty>
      </committer>
    </crawler>
  </crawlers>
</httpcollector>
